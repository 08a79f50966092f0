// Where the stage finds an event's withheld values.

#include <fmt/core.h>

#include "processor/base/log.h"
#include "processor/model/table_schema.h"
#include "processor/stage/learning.h"
#include "processor/stage/open_cells.h"
#include "processor/stage/shared_keys.h"
#include "processor/stage/stage.h"
#include "processor/stage/unseen_changes.h"

namespace detoast {

// Also loads the event's own row, and under its old key.
Stage::FillSource Stage::find_fill_source(const Table& table, const Event& event, bool aligned) {
  load(row_, table, event, *event.key);
  place_against_row(event);
  if (event.source.shares_lsns && aligned && redelivery_ == Redelivery::no &&
      has_other_old_values(event, ids_, row_.record)) {
    log::warn_once(
        fmt::format("{} has changes that are not in its topic, so some values cannot be filled. Debezium loses updates "
                    "under binlog_row_value_options=PARTIAL_JSON, and sees none that a foreign key makes",
                    event.table.label));
    row_.record.values.clear();
    is_outdated_ = true;
  }
  if (event.old_key) load(old_row_, table, event, *event.old_key);

  if (event.op == Op::update && aligned && redelivery_ != Redelivery::superseded) {
    return {event.old_key ? &old_row_ : &row_, &ids_};
  }
  // At one LSN a row can get the same key twice, and the hand-off is that of the first time.
  const bool is_in_doubt = event.source.shares_lsns &&
                           (event.topic.key_change != KeyChange::yes || (row_.exists && row_.record.lsn == event.lsn));
  if (event.op == Op::create && has_position(event) && has_open_cells(event) && !is_in_doubt) {
    const Row& handoff = handoffs_.read(event, handoff_ids_);
    return {&handoff, &handoff_ids_,
            !handoff.exists && event.topic.key_change != KeyChange::no && !event.topic.wait_is_over};
  }
  return {};
}

const StoredValue* Stage::usable_value(const Event& event, std::size_t cell, const FillSource& from) const {
  const StoredValue* value = from.row == nullptr ? nullptr : from.row->record.find((*from.ids)[cell]);
  if (value == nullptr) return nullptr;
  const Cell& open = event.cells[cell];
  // A value that was read after the event may have the patch already.
  if (open.is_patch && (open.is_lost() || !value->has_bytes() || event.is_before(value->exact_from))) return nullptr;
  if (value->kind == StoredValue::Kind::null) {
    // One that may be newer than the event is not filled in.
    if (event.source.may_withhold_null)
      return event.is_before(value->exact_from) || !open.can_be_null ? nullptr : value;
    return open.marker_form == MarkerForm::none ? value : nullptr;
  }
  if (!value->has_bytes() || !fits(value->encoding, open.encoding)) return nullptr;
  // A run with another --marker took this marker for data.
  if (open.marker_form != MarkerForm::none && value->bytes == open.marker) return nullptr;
  // What was read under the old key after a key change may be another row's.
  if (from.row != &row_ && event.is_before(value->exact_from)) return nullptr;
  return value;
}

void Stage::fill_from_state(Event& event, const FillSource& from) {
  values_.clear();
  for (std::size_t i = 0; i < event.cells.size(); ++i) {
    Cell& cell = event.cells[i];
    const StoredValue* value = cell.is_open() ? usable_value(event, i, from) : nullptr;
    if (value == nullptr) continue;
    if (from.row == &row_ && !cell.is_patch) kept_[i] = value;
    if (value->kind == StoredValue::Kind::null) {
      cell.presence = Presence::null;
      if (event.source.may_withhold_null) cell.fill = Fill::exact;
      continue;
    }
    const bool exact = !event.is_before(value->exact_from);
    if (!exact && !event.topic.can_flag) continue;
    cell.bytes = rows_.read(*from.row, *value, values_);
    cell.encoding = value->encoding;
    cell.fill = exact ? Fill::exact : Fill::looked_up;
    if (!cell.is_patch) continue;
    cell.bytes = event.schema->values->patched(cell.bytes, cell.marker, values_);
    cell.presence = Presence::present;
  }
}

bool Stage::wants_lookup(const Event& event) const {
  if (!options_.look_up || event.looked_up.tried || !event.topic.can_flag) return false;
  return event.op == Op::create || (event.op == Op::update && redelivery_ != Redelivery::superseded);
}

std::vector<std::size_t> Stage::missing_cells(const Event& event) {
  std::vector<std::size_t> missing;
  const Table* table = event.key && has_open_cells(event) ? tables_.find(event) : nullptr;
  if (table == nullptr) return missing;
  const auto list = table->lists.find(event.topic.partition);
  const bool aligned = list != table->lists.end() && list->second.fit(event, ids_) != ColumnList::Fit::different;
  const bool is_stateless = has_unreliable_key(*table, event);
  redelivery_ = Redelivery::no;
  const FillSource from = is_stateless ? FillSource{} : find_fill_source(*table, event, aligned);
  if (from.awaited || !wants_lookup(event)) return missing;
  for (std::size_t i = 0; i < event.cells.size(); ++i) {
    if (event.cells[i].is_open() && usable_value(event, i, from) == nullptr) missing.push_back(i);
  }
  return missing;
}

}  // namespace detoast
