#include "processor/stage/handoffs.h"

#include <algorithm>

#include "processor/stage/state/expiry.h"

namespace detoast {

void Handoffs::load(const Event& event) {
  handoff_.key = make_key(KeyKind::handoff, {});
  put_text(handoff_.key, event.table.id);
  put_u64(handoff_.key, number(event.lsn));
  handoff_.key += event.topic.changed_keys;
  rows_.load(handoff_);
}

std::string_view Handoffs::write(const Event& event, const Row& row, const RowRecord& record, const ColumnList& list,
                                 std::int64_t now_s) {
  load(event);
  if (handoff_.exists) return handoff_.key;
  values_.clear();
  handoff_.record.lsn = event.lsn;
  handoff_.record.deleted_at_s = now_s;
  for (StoredValue value : record.values) {
    // A value read after the delete may be that of another row, which took the key over.
    if (event.is_before(value.exact_from)) continue;
    value.bytes = rows_.read(row, value, values_);
    value.lsn = event.lsn;
    value.exact_from = {};
    handoff_.record.values.push_back(value);
  }
  std::string trailer;
  (handoff_.record.values.empty() ? ColumnList{} : list).append_to(trailer);
  rows_.save(handoff_, trailer);
  schedule_expiry(state_, handoff_.key, now_s);
  return handoff_.key;
}

const Row& Handoffs::read(const Event& event, std::vector<ColumnId>& ids) {
  load(event);
  ids.assign(event.cells.size(), {});
  if (handoff_.record.values.empty()) return handoff_;

  ByteReader reader(handoff_.trailer, "a hand-off in the state");
  ColumnList list;
  list.read(reader);
  if (list.fit(event, ids) != ColumnList::Fit::different) return handoff_;

  // The columns changed since the old key's partition last saw a row. Any id that the hand-off lacks will do for new
  // ones.
  ColumnId last_id = handoff_.record.values.back().column;
  for (const ListedColumn& column : list.columns) last_id = std::max(last_id, column.id);
  std::vector<ColumnInvalidation> invalidations;
  list.adopt(event, last_id, invalidations);
  for (const ColumnInvalidation& invalidation : invalidations) apply_invalidation(invalidation, handoff_.record);
  list.fit(event, ids);
  return handoff_;
}

}  // namespace detoast
