#include "connectors/mysql/catalog/row_lookup.h"

#include <algorithm>

namespace detoast::mysql {

void RowLookup::fetch(std::span<LookupRequest> requests, Arena& arena, std::size_t budget_bytes) {
  requests = requests.first(std::min(requests.size(), max_rows_));
  for (LookupRequest& request : requests) request.event->looked_up = {.tried = true};
  try {
    on_source([&] {
      Connection* const sql = open_view(requests);
      if (sql == nullptr) return;
      read(*sql, requests, arena, budget_bytes);
      sql->query("ROLLBACK");
    });
  } catch (const Error&) {
    close();
    for (LookupRequest& request : requests) request.event->looked_up = {};
    throw;
  }
}

void RowLookup::read(Connection& sql, std::span<LookupRequest> requests, Arena& arena, std::size_t budget_bytes) {
  const TableName& name = requests.front().event->table;
  const TableIdentity identity =
      identify_table(std::string(name.schema), std::string(name.schema), std::string(name.name));
  std::optional<TableDefinition> definition = read_table(sql, {identity.schema, identity.name});
  if (!definition || definition->key.empty()) return;
  const ReadPoint point = read_at(sql);
  std::set<std::string_view> wanted;
  for (const auto& [event, cells] : requests) {
    for (const std::size_t cell : cells) wanted.insert(event->cells[cell].name);
  }
  const TableScan scan(identity, std::move(*definition), RowImage::full,
                       [&](const std::string& column) { return wanted.contains(column); });
  std::multimap<std::string, const LookupRequest*> asked;
  Backfill::Keys keys;
  for (const LookupRequest& request : requests) {
    if (const std::optional<std::string> key = key_of(*request.event, scan))
      asked.emplace(*keys.insert(*key).first, &request);
  }

  for (const auto& [key, request] : asked) request->event->looked_up.is_row_gone = true;

  const std::size_t start_bytes = arena.used_bytes();
  std::size_t rows = 0;
  std::vector<RawValue> values;
  Arena row_arena;
  sql.stream(scan.select_keys(keys), [&](Connection::Row row) {
    row_arena.clear();
    scan.take_row(row, row_arena, values);
    for (auto [one, end] = asked.equal_range(scan.key_of(values)); one != end; ++one) {
      const auto& [event, cells] = *one->second;
      event->looked_up.tried = one->second == requests.data() || arena.used_bytes() - start_bytes < budget_bytes;
      event->looked_up.is_row_gone = false;
      event->looked_up.read_at = point.lsn;
      event->looked_up.read_at_us = point.commit_time_us;
      rows += event->looked_up.tried ? 1 : 0;
      for (const std::size_t cell : cells) {
        const std::optional<std::size_t> column = scan.schema.find_column(event->cells[cell].name);
        if (column && event->looked_up.tried)
          answer(*event, cell, scan.schema.columns[*column], values[*column], arena);
      }
    }
  });
  constexpr std::size_t most_rows = 1024;
  const std::size_t row_bytes = (arena.used_bytes() - start_bytes) / std::max<std::size_t>(rows, 1);
  max_rows_ = std::clamp<std::size_t>(budget_bytes / 2 / (row_bytes + 1), 1, most_rows);
}

}  // namespace detoast::mysql
