#include "formats/registry/framing.h"

#include "processor/base/bytes.h"

namespace detoast::registry {
namespace {

using Numbering = SchemaId::Numbering;

constexpr const char* what = "a schema's id";

/// A zero and an id, or a one and a GUID.
Framed framed_by(std::string_view header, std::string_view body) {
  ByteReader reader(header, "the header with the schema's id", ErrorKind::input);
  const std::uint8_t version = reader.u8();
  if (version > 1) reader.fail();
  SchemaId id{version == 0 ? Numbering::confluent : Numbering::guid};
  if (version == 1) id.high = reader.u64();
  id.number = version == 1 ? reader.u64() : reader.u32();
  return {id, body, reader.rest()};
}

}  // namespace

void Framing::see_apicurio_header(std::string_view name, std::string_view bytes) {
  if (!name.starts_with("key.") && !name.starts_with("value.")) return;
  Said& said = said_.at(name.starts_with("key.") ? 0 : 1);
  name.remove_prefix(name.find('.') + 1);
  if (name == "encoding") said.is_avro_json = bytes == "JSON";
  if ((name != "globalId" && name != "contentId") || (bytes.size() != 8 && bytes.size() != 4)) return;
  ByteReader reader(bytes, what);
  said.id = {name == "globalId" ? Numbering::apicurio_global : Numbering::confluent,
             bytes.size() == 8 ? reader.u64() : reader.u32()};
}

std::optional<Framed> Framing::unwrap(Side side, std::string_view bytes) const {
  const Said& said = said_.at(static_cast<std::size_t>(side));
  if (said.confluent_header) return framed_by(*said.confluent_header, bytes);
  if (said.id && said.is_avro_json) {
    throw Error(ErrorKind::input, "it is in Avro's JSON encoding, which detoast does not read",
                "Set the converter's avro.encoding to BINARY");
  }
  if (said.id) return Framed{*said.id, bytes};
  if (bytes.size() < 5 || bytes[0] != 0) return std::nullopt;
  ByteReader reader(bytes.substr(1), what);
  if (const std::uint32_t id = reader.u32(); id != 0) return Framed{{Numbering::confluent, id}, reader.rest()};
  // No registry gives out zero. It is the upper half of the global id that Apicurio writes when its headers are off.
  if (reader.rest().size() < 4) return std::nullopt;
  return Framed{{Numbering::apicurio_global, reader.u32()}, reader.rest()};
}

std::string confluent_prefix(std::uint32_t id) {
  std::string bytes;
  put_u64(bytes, id);
  return bytes.substr(3);
}

}  // namespace detoast::registry
