#include "connectors/kit/tables/change_applier.h"

#include <fmt/core.h>

#include <algorithm>

#include "connectors/kit/tables/history_rows.h"
#include "processor/base/codes.h"
#include "processor/model/flags.h"

namespace detoast {
namespace {

using WriteKind = RowWrite::Kind;
using IfMissing = RowWrite::IfMissing;

// No dialect puts as many writes into one statement.
constexpr std::size_t cautious_writes = 1024;

Error unknown_value_error(const Event& event, std::string_view because) {
  return Error(ErrorKind::input,
               fmt::format("no value is known for {} of {}, and {}", flagged_columns(event, unresolved_flag),
                           event.table.label, because),
               event.source.redelivers ? "Give --source, so that such values are looked up"
                                       : "To have the table read again, run detoast backfill")
      .coded(codes::unknown_value);
}

Error refusal_error(const Refusal& refusal, const OpenTable& open) {
  std::string cause = fmt::format("{} in the sink refuses a change of {}{}. {}",
                                  label_of(open.table->description->name), open.table->layout.source_label,
                                  refusal.column.empty() ? "" : ", for its column " + refusal.column, refusal.cause());
  std::string fix = refusal.fix();
  const auto explains = [&](const SchemaStep& step) { return !step.column.empty() && step.column == refusal.column; };
  if (const auto step = std::ranges::find_if(open.unfollowed, explains); step != open.unfollowed.end()) {
    cause += ". " + step->cause;
    fix = step->fix();
  }
  return Error(ErrorKind::input, cause,
               "Nothing is lost: the next start tries again. " +
                   (fix.empty() ? "Mend the table, so that it takes the source's rows" : fix))
      .coded(codes::sink_refusal);
}

}  // namespace

void Caution::take(const Refusal& refusal, std::size_t committed) {
  const std::size_t place = refusal.serial - std::min(refusal.serial, committed);
  const bool goes_on = committed == 0 && until > 0;
  from = goes_on ? std::min(from, place) : place;
  until = std::max(goes_on ? until : 0, place + cautious_writes);
  if (refusal.table->layout.finds_by_row) tables.insert(refusal.table->layout.source_label);
}

void ChangeApplier::apply(const Item& item) {
  const Event& event = item.event;
  if (event.announces_schema()) return targets_.announce(event);
  if (event.op == Op::truncate) return truncate(item);
  const OpenTable& open = open_for_nulls(event);
  if (open.table->description->is_history) return append(item, open);
  std::optional<RowWrite> write = plan_write(event, open);
  if (!write) return;
  write->is_read = event.op == Op::snapshot;
  try {
    take_values(event, open, *write);
  } catch (const Refusal& refusal) {
    throw refusal_error(refusal, open);
  }
  put(item, open, *write);
}

void ChangeApplier::append(const Item& item, const OpenTable& open) {
  const Event& event = item.event;
  if (std::ranges::any_of(event.cells, &Cell::is_open)) {
    const Error error = unknown_value_error(event, "a history has no row to keep it from");
    if (event.source.redelivers) throw Error(error);
    throw error.reworded(error.kind(), error.cause(), "A backfill cannot bring a past value back");
  }
  forms_.clear();
  std::vector<std::vector<SqlValue>> rows;
  try {
    rows = history_rows(event, open, forms_);
  } catch (const Refusal& refusal) {
    throw refusal_error(refusal, open);
  }
  for (const std::vector<SqlValue>& row : rows)
    put(item, open,
        {.values = row, .is_read = event.op == Op::snapshot || event.capture.snapshot != SnapshotPlace::none});
}

void ChangeApplier::put(const Item& item, const OpenTable& open, const RowWrite& write) {
  if (is_cautious(item.event, open)) return write_alone(item, open, write);
  queue_.add(*open.table, write);
  parts_.transactions.wrote(item.within_transaction);
}

// The catalog is today's, so it may not show that the source allowed NULL at the time of the event.
OpenTable& ChangeApplier::open_for_nulls(const Event& event) {
  for (;;) {
    OpenTable& open = targets_.open(event);
    if (event.op == Op::remove) return open;
    const auto is_null = [&](std::size_t column) { return event.cells[open.cells[column]].presence == Presence::null; };
    const auto column = std::ranges::find_if(open.required, is_null);
    if (column == open.required.end()) return open;
    try {
      targets_.allow_null(event, open, *column);
    } catch (const Refusal& refusal) {
      if (refusal.table != nullptr) throw;
      throw refusal_error(refusal, open);
    }
  }
}

std::optional<RowWrite> ChangeApplier::plan_write(const Event& event, const OpenTable& open) {
  const RowLayout& layout = open.table->layout;
  const bool has_old_row = event.op == Op::update || event.op == Op::remove;
  if (layout.finds_by_row ? has_old_row && !event.capture.old_row_is_whole : !event.key) {
    throw Error(ErrorKind::input, fmt::format("a change of {} has no key to find its row by", event.table.label),
                "Give the table a primary key or REPLICA IDENTITY FULL");
  }
  if (event.op == Op::remove) return RowWrite{WriteKind::remove};
  const bool is_whole = std::ranges::none_of(event.cells, &Cell::is_open);
  // A query of the user's can give a key twice.
  const bool may_repeat = event.capture.snapshot == SnapshotPlace::backfill || event.capture.purpose == Purpose::send;
  if (is_whole && event.op != Op::update)
    return RowWrite{may_repeat && !layout.finds_by_row ? WriteKind::upsert : WriteKind::insert};

  columns_.clear();
  for (const std::size_t i : open.cells) {
    const Cell& cell = event.cells[i];
    // Where values have changed with no event, the one that had to be looked up is newer than the sink's.
    const bool has_drifted = event.schema->columns[i].has_drifted;
    const bool is_sent = cell.presence != Presence::withheld && (cell.fill == Fill::none || cell.is_patch);
    const bool is_written =
        takes_whole_rows_ ? !cell.is_open() : is_sent || (has_drifted && cell.fill == Fill::looked_up);
    columns_ += is_written ? column_written : column_left_out;
  }
  for (std::size_t i = 0; i < layout.key.size() && !layout.finds_by_row; ++i)
    columns_[layout.key[i]] = event.old_key ? column_written : column_left_out;
  if (is_whole) return RowWrite{WriteKind::update, IfMissing::insert, columns_};

  // What the sink has under the key of an insert is another row. A backfill brings a row that is missing.
  const bool may_skip = event.capture.is_in_backfill || event.looked_up.is_row_gone;
  if (event.op != Op::update && may_skip) return std::nullopt;
  if (event.op != Op::update) throw unknown_value_error(event, "the sink has no row to keep it from");
  const auto has_changed = [](const Cell& cell) { return cell.is_patch && cell.is_open(); };
  if (!may_skip && std::ranges::any_of(event.cells, has_changed))
    throw unknown_value_error(event, "the event has changed a part of it");
  if (event.topic.follows_hole)
    throw unknown_value_error(event, "compaction may have removed a record that changed it");
  return RowWrite{WriteKind::update, may_skip ? IfMissing::skip : IfMissing::refuse, columns_};
}

void ChangeApplier::take_values(const Event& event, const OpenTable& open, RowWrite& write) {
  const SinkTable& table = *open.table;
  const RowLayout& layout = table.layout;
  forms_.clear();
  values_.assign(open.cells.size(), std::nullopt);
  const auto form_of = [&](std::size_t column, const Cell& cell) {
    return cell.has_value() ? SqlValue(table.stored_form(column, cell.bytes, forms_)) : std::nullopt;
  };
  for (std::size_t i = 0; i < open.cells.size() && !event.cells.empty(); ++i)
    values_[i] = form_of(i, event.cells[open.cells[i]]);
  if (layout.finds_by_row) {
    for (std::size_t i = 0; i < open.cells.size(); ++i)
      values_.push_back(event.old_cells.empty() ? std::nullopt : form_of(i, event.old_cells[open.cells[i]]));
  } else if (event.old_key || event.cells.empty()) {
    ByteReader key(event.old_key.value_or(event.key.value()), "a row's key");
    for (const std::size_t column : layout.key) values_.emplace_back(table.stored_form(column, key.text(), forms_));
  } else {
    for (const std::size_t column : layout.key) values_.push_back(SqlValue(values_[column]));
  }
  write.values = values_;
}

bool ChangeApplier::is_cautious(const Event& event, const OpenTable& open) {
  if (queue_.committed() >= caution_.until) caution_.until = 0;
  if (caution_.until > 0 && queue_.added() >= caution_.from) return true;
  return !caution_.tables.empty() && event.op == Op::snapshot &&
         caution_.tables.contains(open.table->layout.source_label);
}

std::optional<Refusal> ChangeApplier::try_write(const Item& item, const OpenTable& open, const RowWrite& write) {
  queue_.add(*open.table, write);
  parts_.transactions.wrote(item.within_transaction);
  try {
    parts_.transactions.catch_up();
  } catch (const Refusal& refusal) {
    return refusal;
  }
  return std::nullopt;
}

void ChangeApplier::write_alone(const Item& item, const OpenTable& open, const RowWrite& write) {
  parts_.transactions.catch_up();
  std::optional<Refusal> refusal = try_write(item, open, write);
  if (!refusal) return;
  if (caution_.until > 0) caution_.until = std::max(caution_.until, queue_.added() + cautious_writes);
  if (refusal->reason == Refusal::Reason::duplicate && write.kind != WriteKind::sql &&
      !open.table->layout.finds_by_row) {
    evict(item.event, open, write);
    refusal = try_write(item, open, write);
    if (!refusal) return;
  }
  if (refusal->reason == Refusal::Reason::missing_row && std::ranges::any_of(item.event.cells, &Cell::is_open))
    throw unknown_value_error(item.event, "the sink has no row to keep it from");
  if (refusal->column.empty()) refusal->column = open.table->find_refused_column(write);
  throw refusal_error(*refusal, open);
}

// A row that is in the way of one that the source has taken is outdated. One under the new key is gone from the source.
// Any other may only have changed, so it is removed only while a backfill is yet to bring it.
void ChangeApplier::evict(const Event& event, const OpenTable& open, const RowWrite& write) {
  const RowLayout& layout = open.table->layout;
  if (event.old_key) {
    UniqueIndex key;
    for (const std::size_t column : layout.key) key.columns.push_back(layout.columns[column].name);
    open.table->evict(write, key);
  }
  const bool is_backfilled = event.capture.is_in_backfill || event.capture.snapshot == SnapshotPlace::backfill;
  if (!is_backfilled || !parts_.plan.definitions || std::ranges::any_of(layout.columns, &ColumnSchema::is_masked))
    return;
  for (const UniqueIndex& index : parts_.plan.definitions->unique_indexes(*event.schema->identity))
    open.table->evict(write, index);
}

// Before a snapshot of a table without a key, the source has the table emptied.
void ChangeApplier::truncate(const Item& item) {
  const Event& event = item.event;
  const OpenTable& open = targets_.open(event);
  if (open.table->description->is_history) return append(item, open);
  if (event.capture.snapshot != SnapshotPlace::none && !targets_.may_prune(*event.schema->identity)) return;
  truncated_.push_back(open.table->description);
  if (item.shares_position) return;
  std::vector<const TableDescription*> tables;
  tables.reserve(truncated_.size());
  for (const auto& table : truncated_) tables.push_back(table.get());
  const std::vector<std::string> statements = parts_.database.emptying_sql(tables);
  truncated_.clear();
  for (const std::string& sql : statements) {
    const SqlValue statement = sql;
    put(item, open, {.kind = WriteKind::sql, .values = {&statement, 1}});
  }
}

}  // namespace detoast
