#include "connectors/kit/backfill/read_rows.h"

namespace detoast {

Event& add_read_row(const TableSchema& schema, std::span<const RawValue> row, const CaptureFacts& facts, Batch& batch) {
  Item& item = batch.add();
  Event& event = item.event;
  schema.describe(event);
  event.op = Op::snapshot;
  event.capture = facts;
  for (std::size_t i = 0; i < row.size(); ++i) {
    schema.add_cell(event.cells, row[i].presence, row[i].text);
    item.size_bytes += row[i].text.size() + schema.columns[i].name.size();
  }
  if (!schema.key.empty())
    event.key = schema.make_key(batch.arena(), [&](std::size_t column) { return row[column].text; });
  batch.account(item);
  return event;
}

Event& add_removal(const TableSchema& schema, std::string_view key, const CaptureFacts& facts, Batch& batch) {
  Item& item = batch.add();
  Event& event = item.event;
  schema.describe(event);
  event.op = Op::remove;
  event.capture = facts;
  event.key = batch.arena().copy(key);
  for (std::size_t i = 0; i < schema.columns.size(); ++i) schema.add_cell(event.old_cells, Presence::null, {});
  ByteReader parts(*event.key, "a row's key");
  for (const std::size_t column : schema.key) {
    event.old_cells[column].presence = Presence::present;
    event.old_cells[column].bytes = parts.text();
  }
  batch.account(item);
  return event;
}

}  // namespace detoast
