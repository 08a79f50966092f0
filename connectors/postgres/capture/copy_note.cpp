#include "connectors/postgres/capture/copy_note.h"

namespace detoast::postgres {
namespace {

constexpr std::uint8_t copy_note_version = 1;

}  // namespace

CopyNote CopyNote::parse(std::string_view bytes) {
  ByteReader reader(bytes, "the sink's evidence of a table");
  reader.expect_version(copy_note_version);
  return {DriftEvidence::parse(reader), std::string(reader.text()), Lsn{reader.varint()}};
}

std::string CopyNote::serialize() const {
  std::string out(1, static_cast<char>(copy_note_version));
  evidence.serialize(out);
  put_text(out, announced_hash);
  put_varint(out, number(skips_before));
  return out;
}

}  // namespace detoast::postgres
