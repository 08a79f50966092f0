#include "processor/debezium/redelivery.h"

#include <algorithm>

#include "processor/learning.h"

namespace detoast {

Standing standing_of(const Event& event, const Row& row) {
  const RowRecord& record = row.record;
  if (event.stream != Stream::debezium || !row.exists) return Standing::fresh;
  if (event.op == Op::snapshot) {
    const std::int64_t read_us = event.read_at.commit_time_us;
    return read_us != 0 && read_us < record.commit_time_us ? Standing::superseded : Standing::fresh;
  }
  if (event.lsn == Lsn{} || event.lsn > record.lsn || event.commit_time_us > record.commit_time_us) {
    return Standing::fresh;
  }
  // An insert that waited for a delete of its key has the lower LSN, and may share its commit time. Replaying both in
  // turn is the one reading that is right whether or not they are duplicates.
  if (event.op == Op::remove && event.lsn == record.lsn) return Standing::fresh;
  if (event.op == Op::create && record.is_deleted() && event.commit_time_us == record.commit_time_us) {
    return Standing::fresh;
  }
  return event.lsn == record.lsn ? Standing::repeated : Standing::superseded;
}

bool learn_from_duplicate(const Event& event, std::span<const ColumnId> ids, RowRecord& record) {
  if (event.op == Op::snapshot) return false;
  bool changed = false;
  for (std::size_t i = 0; i < event.cells.size(); ++i) {
    const Cell& cell = event.cells[i];
    const auto stored = std::ranges::find(record.values, ids[i], &StoredValue::column);
    if (cell.presence == Presence::withheld || stored == record.values.end()) continue;
    if (event.lsn < stored->lsn || event.is_before(stored->exact_from)) continue;
    const std::optional<StoredValue> value = carried_value(cell, ids[i]);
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
