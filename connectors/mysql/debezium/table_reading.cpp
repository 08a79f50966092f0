#include "connectors/mysql/debezium/table_reading.h"

#include "connectors/kit/topic_sources.h"

namespace detoast::mysql {
namespace {

constexpr std::uint8_t fingerprint_version = 1;

}  // namespace

DebeziumTableReading::DebeziumTableReading(const std::string& its_label, TableDefinition definition,
                                           std::int64_t made_at_s, std::int64_t read_at_us)
    : table(std::move(definition)), made_at_s_(made_at_s) {
  label = its_label;
  time_us = read_at_us;
  // The events' LSNs may be another server's, so none is known to be later than this.
  lsn = Lsn{UINT64_MAX};
  fingerprint.assign(1, static_cast<char>(fingerprint_version));
  put_signed_varint(fingerprint, made_at_s);
  table.append_to(fingerprint);
}

ColumnSet DebeziumTableReading::changed_since(std::string_view earlier_fingerprint) const {
  ByteReader reader(earlier_fingerprint, "a table's fingerprint in the state");
  if (reader.u8() != fingerprint_version) return {.all = true};
  const bool is_made_anew = reader.signed_varint() != made_at_s_;
  const TableDefinition before = TableDefinition::read(reader);
  // A table that is new and looks the same may have any rows.
  ColumnSet changed{.all = before.key != table.key || (is_made_anew && before.columns == table.columns)};
  for (const auto& [one, other] : {std::pair(&before, &table), std::pair(&table, &before)}) {
    for (const ColumnDefinition& column : one->columns) {
      const ColumnDefinition* const same = other->column(column.name);
      if (same != nullptr && *same == column) continue;
      changed.names.insert(column.name);
      changed.all |= !is_plain_field_name(column.name) || std::ranges::count(table.key, column.name) > 0;
    }
  }
  return changed;
}

ColumnSet DebeziumTableReading::changed_since(std::optional<std::uint32_t> /*xid*/, const Event& event) const {
  return {.all = event.commit_time_us != 0 && event.commit_time_us / 1'000'000 < made_at_s_};
}

}  // namespace detoast::mysql
