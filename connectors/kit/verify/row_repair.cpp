#include "connectors/kit/verify/row_repair.h"

#include <algorithm>

namespace detoast {
namespace {

// Their locks hold the pipeline up.
constexpr std::size_t rows_in_transaction = 500;
constexpr std::size_t max_queued_bytes = std::size_t{8} << 20U;

}  // namespace

void RowRepair::mend(const RowStates& rows) {
  RowStates some;
  for (const auto& row : rows) {
    if (inserts_ || row.second.kind != RowState::Kind::missing) some.insert(row);
    if (some.size() == rows_in_transaction) mend_together(std::exchange(some, {}));
  }
  mend_together(some);
}

void RowRepair::queue_write(const std::string& key, const RowState& state, std::span<const SqlValue> row) {
  SinkTable& table = *sink_.table;
  Arena arena;
  std::vector<SqlValue> values(sink_.cells.size());
  for (std::size_t i = 0; i < values.size() && !row.empty(); ++i) {
    if (const SqlValue& value = row[sink_.cells[i]]) values[i] = table.stored_form(i, *value, arena);
  }
  ByteReader reader(key, "a row's key");
  for (const std::size_t column : table.layout.key)
    values.emplace_back(table.stored_form(column, reader.text(), arena));
  std::string columns(sink_.cells.size(), column_left_out);
  for (const std::size_t column : state.columns) columns[column] = column_written;
  using Kind = RowWrite::Kind;
  const Kind kind = row.empty() ? Kind::remove : state.kind == RowState::Kind::missing ? Kind::upsert : Kind::update;
  queue_.add(table, {kind, RowWrite::IfMissing::skip, kind == Kind::update ? columns : ColumnChoice(), values});
  queue_.send();
  if (queue_.held_bytes() > max_queued_bytes) queue_.settle();
}

void RowRepair::queue_writes(const RowStates& rows) {
  SourceTable::Keys present;
  for (const auto& [key, state] : rows) state.version.empty() ? queue_write(key, state, {}) : void(present.insert(key));
  if (present.empty()) return;
  // The source's rows must all be taken, whatever the sink says.
  std::optional<Refusal> refused;
  source_.read_keys(present, [&](std::span<const SqlValue> row, std::string_view /*version*/) {
    try {
      if (const auto found = rows.find(pair_.key_of(row)); found != rows.end() && !refused)
        queue_write(found->first, found->second, row);
    } catch (const Refusal& its) {
      refused = its;
    }
  });
  if (refused) throw Refusal(*refused);
}

void RowRepair::mend_together(const RowStates& rows) {
  if (rows.empty()) return;
  try {
    queue_writes(rows);
    queue_.settle();
  } catch (const Refusal& refused) {
    queue_.roll_back();
    if (rows.size() == 1 && refusal.empty())
      refusal = (refused.column.empty() ? "" : refused.column + ": ") + refused.cause();
    if (rows.size() == 1) return;
    const auto middle = std::next(rows.begin(), std::ssize(rows) / 2);
    mend_together({rows.begin(), middle});
    return mend_together({middle, rows.end()});
  }
  auto versions = pair_.versions(rows);
  RowStates unchanged = rows;
  if (std::erase_if(unchanged, [&](const auto& row) { return versions[row.first] != row.second.version; }) == 0)
    return queue_.commit({});
  queue_.roll_back();
  mend_together(unchanged);
}

}  // namespace detoast
