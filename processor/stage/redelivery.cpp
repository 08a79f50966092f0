#include "processor/stage/redelivery.h"

#include <algorithm>

#include "processor/stage/learning.h"

namespace detoast {

Redelivery redelivery_of(const Event& event, const Row& row) {
  const RowRecord& record = row.record;
  if (!event.source.redelivers || !row.exists) return Redelivery::no;
  if (event.op == Op::snapshot) {
    const std::int64_t read_us = event.read_at.commit_time_us;
    return read_us != 0 && read_us < record.commit_time_us ? Redelivery::superseded : Redelivery::no;
  }
  if (event.lsn == Lsn{} || event.lsn > record.lsn || event.commit_time_us > record.commit_time_us) {
    return Redelivery::no;
  }
  // An insert that waited for a delete of its key has the lower LSN, and may share its commit time. Replaying both in
  // turn is the one reading that is right whether or not they are duplicates.
  if (event.op == Op::remove && event.lsn == record.lsn) return Redelivery::no;
  if (event.op == Op::create && record.is_deleted() && event.commit_time_us == record.commit_time_us) {
    return Redelivery::no;
  }
  return event.lsn == record.lsn ? Redelivery::repeated : Redelivery::superseded;
}

bool learn_from_duplicate(const Event& event, std::span<const ColumnId> ids, RowRecord& record) {
  if (event.op == Op::snapshot) return false;
  bool changed = false;
  for (std::size_t i = 0; i < event.cells.size(); ++i) {
    const Cell& cell = event.cells[i];
    const auto stored = std::ranges::find(record.values, ids[i], &StoredValue::column);
    if (cell.presence == Presence::withheld || stored == record.values.end()) continue;
    if (event.lsn < stored->lsn || event.is_before(stored->exact_from)) continue;
    const std::optional<StoredValue> value = carried_value(event, cell, ids[i]);
    if (value && value->same_value(*stored)) continue;
    if (value) {
      *stored = *value;
      stored->lsn = event.lsn;
    } else {
      record.values.erase(stored);
    }
    changed = true;
  }
  return changed;
}

}  // namespace detoast
