#include "connectors/kit/tables/history_rows.h"

#include "processor/model/flags.h"

namespace detoast {

std::vector<std::vector<SqlValue>> history_rows(const Event& event, const OpenTable& open, Arena& arena) {
  const SinkTable& table = *open.table;
  const auto unless_empty = [&](const std::string& text) {
    return text.empty() ? std::nullopt : SqlValue(arena.copy(text));
  };
  const SqlValue position = unless_empty(event.capture.log != nullptr ? event.capture.log->text()
                                         : number(event.lsn) != 0     ? to_string(event.lsn)
                                                                      : "");
  const SqlValue time = unless_empty(event.commit_time_us != 0 ? std::to_string(event.commit_time_us) : "");
  std::vector<std::vector<SqlValue>> rows;
  const auto add = [&](std::string_view operation, const std::vector<Cell>& cells,
                       std::optional<std::string_view> key) {
    std::vector<SqlValue>& row = rows.emplace_back(open.cells.size());
    for (std::size_t i = 0; i < row.size() && cells.size() == event.schema->columns.size(); ++i) {
      if (const Cell& cell = cells[open.cells[i]]; cell.has_value()) row[i] = table.stored_form(i, cell.bytes, arena);
    }
    ByteReader parts(key.value_or(""), "a row's key");
    for (std::size_t i = 0; key && i < table.layout.key.size(); ++i)
      row[table.layout.key[i]] = table.stored_form(table.layout.key[i], parts.text(), arena);
    row.insert(row.end(),
               {operation, position, time,
                &cells == &event.cells ? unless_empty(flagged_columns(event, looked_up_flag)) : std::nullopt});
  };
  if (event.op == Op::remove || event.old_key)
    add("delete", event.old_cells, event.old_key ? event.old_key : event.key);
  if (event.op == Op::remove) return rows;
  add(event.op == Op::truncate                   ? "truncate"
      : event.op == Op::snapshot                 ? "read"
      : event.op == Op::update && !event.old_key ? "update"
                                                 : "insert",
      event.cells, std::nullopt);
  return rows;
}

}  // namespace detoast
