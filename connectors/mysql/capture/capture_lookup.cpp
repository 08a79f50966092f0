#include "connectors/mysql/capture/capture_lookup.h"

#include <utility>

#include "connectors/mysql/catalog/view.h"

namespace detoast::mysql {

Connection* CaptureLookup::open_view(std::span<const LookupRequest> /*requests*/) {
  if (!sql_) sql_.emplace(server_.connect());
  View::open_once_visible(*sql_, server_, head_.at);
  return &*sql_;
}

// Columns that have changed places may have changed names.
std::optional<std::string> CaptureLookup::key_of(const Event& event, const TableScan& scan) {
  std::size_t lowest = 0;
  for (const Cell& cell : event.cells) {
    const std::optional<std::size_t> column = scan.schema.find_column(cell.name);
    if (column && std::exchange(lowest, *column) > *column) return std::nullopt;
  }
  return event.key_columns == scan.schema.key_columns ? std::optional(std::string(event.key.value())) : std::nullopt;
}

void CaptureLookup::answer(Event& event, std::size_t cell, const ColumnSchema& column, RawValue value, Arena& arena) {
  if (event.cells[cell].type != column.declared_type_id) return;
  event.looked_up.values.push_back({.cell = cell,
                                    .bytes = arena.copy(value.text),
                                    .encoding = Encoding::mysql_text,
                                    .is_null = value.presence == Presence::null});
}

}  // namespace detoast::mysql
