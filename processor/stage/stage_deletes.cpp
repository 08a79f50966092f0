// How the stage takes a row's values away, and hands them to the create of a key change.

#include <algorithm>
#include <utility>

#include "processor/stage/stage.h"
#include "processor/stage/state/expiry.h"
#include "processor/stage/unseen_changes.h"

namespace detoast {

Table* Stage::load_deleted(const Event& event) {
  Table* table = tables_.find(event);
  if (table != nullptr) {
    follow_catalog(tables_, *table, event);
    load(row_, *table, event, *event.key);
  } else {
    row_.clear();
  }
  place_against_row(event);
  return table;
}

std::string_view Stage::write_handoff(Table* table, const Event& event) {
  if (!has_position(event) || event.topic.key_change == KeyChange::no) return {};
  if (redelivery_ != Redelivery::no || table == nullptr || !row_.exists ||
      !table->lists.contains(event.topic.partition)) {
    return handoffs_.write(event, row_, {}, {}, now_s());
  }
  return handoffs_.write(event, row_, row_.record, table->lists[event.topic.partition], now_s());
}

std::string_view Stage::hand_over(const Event& event) {
  return event.key ? write_handoff(load_deleted(event), event) : std::string_view();
}

void Stage::forget_row(const Event& event, const std::vector<std::string>& spared) {
  for (auto& [key, table] : tables_.all()) {
    if (!event.key || table.scope != event.scope) continue;
    load(row_, table, event, *event.key);
    std::vector<ColumnId> kept;
    for (const auto& [partition, list] : table.lists) {
      for (const ListedColumn& column : list.columns) {
        if (std::ranges::count(spared, column.name) > 0) kept.push_back(column.id);
      }
    }
    const auto may_have_changed = [&](const StoredValue& value) { return std::ranges::count(kept, value.column) == 0; };
    // It may also have made a deleted row again.
    const bool was_deleted = std::exchange(row_.record.deleted_at_s, 0) != 0;
    if (std::erase_if(row_.record.values, may_have_changed) > 0 || was_deleted || is_outdated_) rows_.save(row_);
  }
}

Outcome Stage::remove(const Event& event) {
  if (!event.key) return {};
  Table* table = load_deleted(event);
  const Outcome outcome{.handoff = write_handoff(table, event)};
  if (table == nullptr || !row_.exists || redelivery_ != Redelivery::no) return outcome;
  if (has_position(event)) {
    row_.record.values.clear();
    row_.record.deleted_at_s = now_s();
    save_row(*table, event);
    schedule_expiry(state_, row_.key, row_.record.deleted_at_s);
  } else if (!row_.record.is_deleted()) {
    rows_.erase(row_);
  }
  return outcome;
}

}  // namespace detoast
