#include "formats/protobuf/wire.h"

namespace detoast::protobuf {

void add_to_value(std::string& value, const Reader::Entry& entry, const Field& field) {
  const Wire wire = wire_of(field.kind);
  Reader packed(entry.payload);
  if (entry.wire == wire) return field.is_repeated ? put_text(value, entry.payload) : void(value = entry.payload);
  if (entry.wire != Wire::sized || !field.is_repeated) packed.fail();
  while (!packed.empty()) put_text(value, packed.payload(wire));
}

void append_field(std::string& out, std::string_view value, const Field& field) {
  const Wire wire = wire_of(field.kind);
  const auto append_entry = [&](std::string_view payload) {
    put_tag(out, field.number, wire);
    wire == Wire::sized ? put_text(out, payload) : void(out += payload);
  };
  if (!field.is_repeated) return append_entry(value);
  for (Reader elements(value); !elements.empty();) append_entry(elements.payload(Wire::sized));
}

std::string_view default_value(const Field& field) {
  const Wire wire = field.is_repeated ? Wire::sized : wire_of(field.kind);
  return {"\0\0\0\0\0\0\0", wire == Wire::sized ? 0U : wire == Wire::varint ? 1U : wire == Wire::fixed32 ? 4U : 8U};
}

std::int64_t integer_of(std::string_view payload, Kind kind) {
  ByteReader reader(payload, "a Protobuf number", ErrorKind::input);
  if (kind == Kind::fixed32) return from_little_endian<std::uint32_t>(reader.take(4));
  if (kind == Kind::sfixed32) return from_little_endian<std::int32_t>(reader.take(4));
  if (wire_of(kind) == Wire::fixed64) return from_little_endian<std::int64_t>(reader.take(8));
  const std::uint64_t bits = reader.varint();
  const bool is_zigzag = kind == Kind::sint32 || kind == Kind::sint64;
  return static_cast<std::int64_t>(is_zigzag ? bits >> 1U ^ (0 - (bits & 1U)) : bits);
}

}  // namespace detoast::protobuf
