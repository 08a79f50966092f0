#include "connectors/kafka/tables/partition_note.h"

#include "connectors/kafka/relay/local_state.h"
#include "processor/base/bytes.h"

namespace detoast::kafka {
namespace {

constexpr std::uint8_t note_version = 1;

}  // namespace

std::string PartitionNote::name_of(const Partition& partition) { return "offset " + scope_of(partition); }

PartitionNote PartitionNote::parse(std::string_view bytes) {
  ByteReader reader(bytes, "the sink's note of a partition");
  reader.expect_version(note_version);
  return {reader.signed_varint(),
          static_cast<std::int32_t>(reader.varint32()),
          reader.signed_varint(),
          {reader.signed_varint(), Lsn{reader.varint()}},
          {std::string(reader.text()), std::string(reader.text())},
          reader.u8() != 0,
          reader.u8() != 0};
}

void PartitionNote::serialize(std::string& out) const {
  out.assign(1, static_cast<char>(note_version));
  for (const std::int64_t value : {next_offset, std::int64_t{partitions}, hole_until, newest.first})
    put_signed_varint(out, value);
  put_varint(out, number(newest.second));
  put_text(out, table.schema);
  put_text(out, table.name);
  out += {static_cast<char>(has_several_tables), static_cast<char>(ends_in_delete)};
}

}  // namespace detoast::kafka
