#include "processor/stage/stage.h"

#include <algorithm>
#include <chrono>

#include "processor/model/table_schema.h"
#include "processor/stage/learning.h"
#include "processor/stage/open_cells.h"
#include "processor/stage/shared_keys.h"
#include "processor/stage/snapshot_views.h"
#include "processor/stage/unseen_changes.h"

namespace detoast {
namespace {

bool carries_listed_column(const Table& table, const Event& event) {
  for (const auto& [partition, list] : table.lists) {
    for (const Cell& cell : event.cells) {
      const bool is_carried = cell.presence != Presence::withheld && cell.can_be_withheld;
      if (is_carried && std::ranges::count(list.columns, cell.name, &ListedColumn::name) > 0) return true;
    }
  }
  return false;
}

}  // namespace

Stage::Stage(StagedState& state, StageOptions options)
    : state_(state),
      options_(std::move(options)),
      tables_(state, options_.columns),
      rows_(state, options_.spill),
      handoffs_(state, rows_),
      key_encodings_(state),
      sweeper_(state, tables_, rows_) {
  tables_.load({});
}

Outcome Stage::apply(Event& event) {
  switch (event.op) {
    case Op::create:
    case Op::update:
    case Op::snapshot:
      return event.capture.purpose == Purpose::send ? Outcome{} : write(event);
    case Op::remove:
      return remove(event);
    case Op::truncate:
      if (Table* table = tables_.find(event)) tables_.truncate(*table, event);
      break;
    case Op::other:
      break;
  }
  return {};
}

void Stage::apply(const Control& control) {
  switch (control.kind) {
    case Control::Kind::invalidate:
      if (Table* table = tables_.find(control.scope, control.table)) tables_.invalidate(*table, control.invalidation);
      break;
    case Control::Kind::rename:
      if (Table* table = tables_.find(control.scope, control.table)) tables_.rename(*table, control.renames);
      break;
    case Control::Kind::forget:
      forget(control.table, control.scope);
      break;
    case Control::Kind::compacted:
      open_hole(tables_, control.scope, control.partition_end);
      break;
    case Control::Kind::progress:
      break;
  }
}

Outcome Stage::write(Event& event) {
  if (!event.key) {
    // A row without a key cannot be told from others, so it may be any that was stored while the table had one.
    if (Table* table = tables_.find(event); table != nullptr && carries_listed_column(*table, event))
      tables_.forget(*table);
    give_up(event);
    return {};
  }
  if (event.op == Op::snapshot) apply_snapshot_view(state_, event);
  Table& table = tables_.open(event);
  if (has_unreliable_key(table, event)) return write_without_state(table, event);
  if (event.topic.key_encoding.id != 0) {
    if (const std::optional<Moment> start = key_encodings_.see(event)) tables_.drop_before(table, *start, event);
  }
  follow_catalog(tables_, table, event);
  pass_hole(tables_, table, event);
  const bool aligned = tables_.align(table, event, ids_);
  const FillSource from = find_fill_source(table, event, aligned);
  save_if_outdated(table);
  if (aligned && redelivery_ == Redelivery::no && finds_shared_key(tables_, table, event, row_, ids_))
    return write_without_state(table, event);
  kept_.assign(event.cells.size(), nullptr);

  if (has_open_cells(event)) {
    if (from.awaited) return {Verdict::wait_for_handoff, from.row->key};
    if (options_.drop_superseded && redelivery_ == Redelivery::superseded && event.op == Op::update) {
      update_record(table, event, aligned);
      return {Verdict::drop};
    }
    if (event.op == Op::create && event.topic.key_change != KeyChange::yes && !(from.row && from.row->exists)) {
      accept_nulls(event);
    }
    const auto will_miss = [&](const Cell& cell) {
      return cell.is_open() && !usable_value(event, static_cast<std::size_t>(&cell - event.cells.data()), from);
    };
    if (wants_lookup(event) && std::ranges::any_of(event.cells, will_miss)) return {Verdict::wait_for_lookup};
    fill_from_state(event, from);
    if (!event.source.reports_schema_changes && !row_.exists && !table.keeps_small_rows && has_open_cells(event)) {
      table.keeps_small_rows = true;
      tables_.save(table);
    }
    fill_from_lookup(event);
    if (give_up(event) && options_.stop_on_miss) return {};
  }
  update_record(table, event, aligned);
  return {};
}

Outcome Stage::write_without_state(Table& table, Event& event) {
  // Its stored values are no longer kept up to date.
  if (table.may_have_rows) {
    std::optional<std::string> shared_key = table.topic.shared_key;
    tables_.forget(table);
    table.topic.shared_key = std::move(shared_key);
  }
  tables_.align(table, event, ids_);
  redelivery_ = Redelivery::no;
  if (has_open_cells(event) && wants_lookup(event)) return {Verdict::wait_for_lookup};
  fill_from_lookup(event);
  give_up(event);
  return {};
}

void Stage::load(Row& row, const Table& table, const Event& event, std::string_view key) {
  row.key.assign(table.rows_prefix).append(key);
  table.may_have_rows ? rows_.load(row) : row.clear();
  is_outdated_ = row.exists && may_have_missed_change(table, row.record, event);
  if (!row.exists) return;
  if (is_outdated_) {
    row.record.values.clear();
    row.record.deleted_at_s = 0;
  }
  table.prune(row.record);
  if (table.is_truncated(row.record) && event.commit_time_us >= table.truncation.commit_time_us) {
    row.record.values.clear();
  }
}

// Once the hole is passed, nothing else would tell that this row had a record within it.
void Stage::save_if_outdated(const Table& table) {
  if (!is_outdated_) return;
  row_.record.revision = table.revision;
  rows_.save(row_);
  rows_.load(row_);
}

void Stage::place_against_row(const Event& event) {
  redelivery_ = redelivery_of(event, row_);
  if (event.source.shares_lsns && event.op != Op::snapshot && row_.exists && redelivery_ == Redelivery::no)
    rewind_to(event, row_.record);
}

void Stage::update_record(Table& table, const Event& event, bool aligned) {
  RowRecord& record = row_.record;
  if (!aligned) {
    // Its names may mean other columns, so all that it shows is that the stored values may be out of date.
    const bool fresh = redelivery_ == Redelivery::no;
    const auto outdated = [&](const StoredValue& value) { return fresh || value.lsn < event.lsn; };
    const bool carries = std::ranges::any_of(
        event.cells, [](const Cell& cell) { return cell.presence != Presence::withheld && cell.can_be_withheld; });
    const bool drops = (fresh || (carries && event.op != Op::snapshot)) && std::erase_if(record.values, outdated) > 0;
    // The row is there again, or its next update would seem to be another row's under the same key.
    const bool was_deleted = fresh && std::exchange(record.deleted_at_s, 0) != 0;
    if (drops || was_deleted) save_row(table, event);
    return;
  }
  if (redelivery_ != Redelivery::no) {
    if (learn_from_duplicate(event, ids_, record)) save_row(table, event);
    return;
  }

  if (event.old_key) rows_.erase(old_row_);
  const bool keeps_small = options_.keep_small_rows || table.keeps_small_rows ||
                           (!event.source.reports_schema_changes && !table.lists[event.topic.partition].hidden.empty());
  if (!row_.exists && !keeps_small && is_small(event)) return;
  const ColumnSet* const suspect = suspect_columns(table, event);
  for (std::size_t i = 0; i < ids_.size(); ++i) {
    const Cell& cell = event.cells[i];
    const auto names_it = [&](const NamePattern& column) { return column.matches(cell.name); };
    const bool is_wanted = table.remembered.empty() || std::ranges::any_of(table.remembered, names_it);
    const bool is_suspect = suspect != nullptr && cell.fill != Fill::looked_up && suspect->contains(cell.name);
    const bool fits =
        cell.bytes.size() <= options_.max_value_bytes && rows_.fits(cell.bytes, event.topic.max_stored_bytes);
    if (!is_wanted || is_suspect || !fits) ids_[i] = {};
  }
  // Where LSNs alone give no order, the record must have the time of each event.
  const bool changed = learn(event, {ids_, kept_}, record, learned_) || event.source.shares_lsns;
  const auto can_fill = [](const StoredValue& value) { return value.kind != StoredValue::Kind::never_withheld; };
  if (row_.exists ? !changed && !record.is_deleted() : std::ranges::none_of(learned_, can_fill)) return;
  record.values.swap(learned_);
  record.deleted_at_s = 0;
  save_row(table, event);
}

void Stage::save_row(Table& table, const Event& event) {
  RowRecord& record = row_.record;
  if (event.op != Op::snapshot) {
    record.lsn =
        event.source.shares_lsns && redelivery_ == Redelivery::no ? event.lsn : std::max(record.lsn, event.lsn);
    record.commit_time_us = std::max(record.commit_time_us, event.commit_time_us);
  }
  record.revision = table.revision;
  table.may_have_rows = true;
  rows_.save(row_);
}

std::size_t Stage::forget(std::string_view name, std::string_view scope) {
  const TablePattern pattern(name);
  std::size_t count = 0;
  for (auto& [key, table] : tables_.all()) {
    const std::string& other = table.topic.source_table;
    if (table.scope != scope ||
        !(pattern.may_name_label(table.label) || (!other.empty() && pattern.may_name_label(other))))
      continue;
    tables_.forget(table);
    ++count;
  }
  return count;
}

bool Stage::sweep() { return sweeper_.step(now_s()); }

void Stage::reload(std::span<const std::string> scopes) {
  tables_.load(scopes);
  sweeper_.restart();
}

std::int64_t Stage::now_s() const {
  return options_.clock ? options_.clock() : std::chrono::system_clock::to_time_t(std::chrono::system_clock::now());
}

}  // namespace detoast
