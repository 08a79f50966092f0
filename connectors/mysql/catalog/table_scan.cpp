#include "connectors/mysql/catalog/table_scan.h"

#include <fmt/core.h>

#include <algorithm>

#include "connectors/mysql/values/query_values.h"
#include "processor/base/joined.h"

namespace detoast::mysql {
namespace {

std::string joined_key(const std::vector<std::string>& parts) {
  std::string key;
  for (const std::string& part : parts) put_text(key, part);
  return key;
}

}  // namespace

TableScan::TableScan(const TableIdentity& identity, TableDefinition its_definition, RowImage image,
                     const std::function<bool(const std::string& column)>& reads)
    : definition(std::move(its_definition)), schema(definition.schema(identity, image)) {
  const auto selection = [&](const ColumnDefinition& column) {
    const bool is_read = !reads || reads(column.name) || std::ranges::count(definition.key, column.name) > 0;
    return is_read ? selection_of(column, quote_name(column.name)) : "NULL";
  };
  select_ = fmt::format("SELECT {} FROM {}", joined(definition.columns, ", ", selection),
                        sql_of({identity.schema, identity.name}));
}

TableScan TableScan::of_key() const {
  return {*schema.identity, definition, RowImage::full, [](const std::string& /*column*/) { return false; }};
}

std::vector<KeyPart> TableScan::compared(const std::vector<std::string>& key) const {
  std::vector<KeyPart> parts;
  for (const std::size_t index : schema.key) {
    const ColumnDefinition& column = definition.columns[index];
    parts.push_back({quote_name(column.name), literal_of(column, key.at(parts.size()))});
  }
  return parts;
}

std::string TableScan::key_list(std::string_view direction) const {
  return joined(definition.key, ", ", [&](const std::string& name) { return quote_name(name).append(direction); });
}

std::string TableScan::select_range(const std::vector<std::string>& after, const std::vector<std::string>& until,
                                    std::size_t max_rows) const {
  const auto bound = [&](const std::vector<std::string>& key, KeyRange range) {
    return key.empty() ? "TRUE" : key_in_range(compared(key), range, RowComparison::not_indexed);
  };
  return select(fmt::format("{} AND {} ORDER BY {} LIMIT {}", bound(after, KeyRange::above),
                            bound(until, KeyRange::at_most), key_list(), max_rows));
}

std::string TableScan::select_keys(const Backfill::Keys& keys) const {
  const bool is_one_column = schema.key.size() == 1;
  const auto condition = [&](const std::string& key) {
    std::vector<std::string> parts;
    for (ByteReader reader(key, "a row's key"); !reader.empty();) parts.emplace_back(reader.text());
    return is_one_column ? compared(parts)[0].value : '(' + key_equals(compared(parts)) + ')';
  };
  if (keys.empty()) return select("FALSE");
  return select(is_one_column ? fmt::format("{} IN ({})", key_list(), joined(keys, ", ", condition))
                              : joined(keys, " OR ", condition));
}

std::vector<std::string> TableScan::read_highest_key(Connection& sql) const {
  std::vector<std::string> key;
  Arena arena;
  std::vector<RawValue> values;
  sql.stream(of_key().select("TRUE ORDER BY " + key_list(" DESC") + " LIMIT 1"), [&](Connection::Row row) {
    take_row(row, arena, values);
    key = key_parts(values);
  });
  return key;
}

Backfill::Keys TableScan::find_absent(Connection& sql, std::span<const PlainKey> keys) const {
  Backfill::Keys absent;
  for (PlainKey key : keys) {
    for (std::size_t i = 0; i < key.size(); ++i) key[i] = cell_of_plain(definition.columns[schema.key.at(i)], key[i]);
    absent.insert(joined_key(key));
  }
  Arena arena;
  std::vector<RawValue> values;
  sql.stream(of_key().select_keys(absent), [&](Connection::Row row) {
    take_row(row, arena, values);
    absent.erase(key_of(values));
  });
  return absent;
}

void TableScan::take_row(Connection::Row row, Arena& arena, std::vector<RawValue>& values) const {
  std::string scratch;
  values.assign(row.size(), {});
  for (std::size_t i = 0; i < row.size(); ++i) {
    if (const auto& text = row[i])
      values[i] = {Presence::present, arena.copy(cell_of_selection(definition.columns[i], *text, scratch))};
  }
}

std::vector<std::string> TableScan::key_parts(std::span<const RawValue> row) const {
  std::vector<std::string> parts;
  parts.reserve(schema.key.size());
  for (const std::size_t column : schema.key) parts.emplace_back(row[column].text);
  return parts;
}

std::string TableScan::key_of(std::span<const RawValue> row) const { return joined_key(key_parts(row)); }

}  // namespace detoast::mysql
