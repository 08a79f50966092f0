#include "connectors/kit/tables/change_applier.h"

#include <fmt/core.h>

#include <algorithm>

#include "detoast/error.h"
#include "processor/model/flags.h"

namespace detoast {

TableWriter& ChangeApplier::writer_for(const TableSchema& schema) {
  return *schema.attached<TableWriter*>(this, [&] {
    std::string shape = schema.identity->id + schema.key_columns;
    for (const ColumnSchema& column : schema.columns) {
      put_text(shape, column.name);
      put_varint(shape, column.declared_type_id);
      put_signed_varint(shape, column.type.modifier);
    }
    if (const auto found = writers_.find(shape); found != writers_.end()) return found->second.get();
    // Whoever mends the sink after a refusal may rename what the earlier transactions need.
    transactions_.catch_up();
    transactions_.commit_whole_ones();
    return writers_.emplace(shape, dialect_.open(schema)).first->second.get();
  });
}

void ChangeApplier::apply(const Item& item) {
  const Event& event = item.event;
  if (event.op == Op::truncate) return truncate(item);
  if (!event.key)
    throw Error(ErrorKind::input, fmt::format("a change of {} has no key to find its row by", event.table.label));
  TableWriter& writer = writer_for(*event.schema);
  if (writer.has_too_many_statements()) {
    transactions_.catch_up();
    writer.drop_statements();
  }
  event.op == Op::remove ? writer.remove(event) : write_row(event, writer);
  transactions_.wrote(item.within_transaction);
}

void ChangeApplier::write_row(const Event& event, TableWriter& writer) {
  const bool is_whole = std::ranges::none_of(event.cells, &Cell::is_open);
  if (is_whole && event.op != Op::update) return writer.upsert(event);

  columns_.clear();
  for (const Cell& cell : event.cells) {
    // Where values have changed with no event, the one that had to be looked up is newer than the sink's.
    const bool has_drifted = event.schema->columns[columns_.size()].has_drifted;
    const bool is_written = cell.presence != Presence::withheld || (has_drifted && cell.fill == Fill::looked_up);
    columns_ += is_written ? column_written : column_left_out;
  }
  for (const std::size_t column : event.schema->key)
    columns_[column] = event.old_key ? column_written : column_left_out;
  if (is_whole) return writer.update(event, columns_, TableWriter::IfMissing::insert);

  // What the sink has under the key of an insert is another row. A backfill brings a row that is missing, so there is
  // no need to wait for the sink's answer.
  if (event.capture.is_in_backfill) {
    if (event.op == Op::update) writer.update(event, columns_, TableWriter::IfMissing::skip);
    return;
  }
  transactions_.catch_up();
  if (event.op == Op::update && writer.has_row(event))
    return writer.update(event, columns_, TableWriter::IfMissing::fail);
  throw Error(ErrorKind::input,
              fmt::format("no value is known for {} of {}, and the sink has no row to keep it from",
                          flagged_columns(event, unresolved_flag), event.table.label),
              "To have the table read again, run detoast backfill");
}

void ChangeApplier::truncate(const Item& item) {
  truncated_.emplace_back(item.event.table.id);
  if (item.shares_position) return;
  dialect_.empty_tables(truncated_);
  truncated_.clear();
  transactions_.wrote(item.within_transaction);
}

}  // namespace detoast
