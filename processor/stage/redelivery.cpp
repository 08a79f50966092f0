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
  if (event.source.shares_lsns) {
    const bool is_older = event.lsn != Lsn{} && event.lsn < record.lsn && event.commit_time_us != 0 &&
                          event.commit_time_us < record.commit_time_us;
    return is_older ? Redelivery::superseded : Redelivery::no;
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

// Within a transaction, and on MariaDB within a second, only the LSN gives the order. After a failover only the time
// does.
void rewind_to(const Event& event, RowRecord& record) {
  if (event.lsn == Lsn{}) return;
  if (event.lsn <= record.lsn) record.deleted_at_s = 0;
  if (event.commit_time_us < record.commit_time_us) return record.values.clear();
  if (event.lsn >= record.lsn) return;
  if (event.commit_time_us == record.commit_time_us) {
    std::erase_if(record.values, [&](const StoredValue& value) { return value.lsn > event.lsn; });
  } else {
    for (StoredValue& value : record.values) value.lsn = value.exact_from.lsn = {};
  }
}

bool has_other_old_values(const Event& event, std::span<const ColumnId> ids, const RowRecord& record) {
  for (std::size_t i = 0; i < event.old_cells.size(); ++i) {
    const Cell& old = event.old_cells[i];
    const StoredValue* const stored = record.find(ids[i]);
    // A snapshot and a lookup space JSON in another way.
    if (stored == nullptr || old.presence == Presence::withheld || stored->exact_from.commit_time_us != 0 ||
        event.is_before(stored->exact_from) || (stored->has_bytes() && stored->encoding != Encoding::json_string))
      continue;
    const bool is_same = old.presence == Presence::null
                             ? !stored->has_bytes()
                             : stored->kind == StoredValue::Kind::never_withheld ||
                                   stored->same_value(StoredValue::of(ids[i], old.bytes, old.encoding));
    if (!is_same) return true;
  }
  return false;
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
