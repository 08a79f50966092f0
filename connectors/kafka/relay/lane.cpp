#include "connectors/kafka/relay/lane.h"

#include <algorithm>

#include "connectors/kafka/relay/local_state.h"

namespace detoast::kafka {

Lane::Lane(Partition partition, std::shared_ptr<const Route> topics, std::int64_t offset, Bookmark mark)
    : input(std::move(partition)),
      scope(scope_of(input)),
      route(std::move(topics)),
      next_offset(offset),
      read_offset(offset),
      fetch_start(offset),
      bookmark(std::move(mark)) {
  bookmark.wait.reset();
}

Admission Lane::admit(const Item& item) {
  const InputRecord& record = InputRecord::of(item);
  if (record.kind == InputRecord::Kind::forget) {
    bookmark.forgets_end = forgets.front().forgets_end;
    forgets.pop_front();
    is_dirty = true;
    return Admission::now;
  }
  if (record.is_held) {
    if (is_waiting() || &held[0] != &record) return Admission::later;
    held.take_front();
    wait_is_over = false;
  } else if (!held.empty()) {
    if (!held.push_back(item)) return Admission::later;
    is_dirty = true;
    return Admission::hand_over;
  }
  if (record.kind != InputRecord::Kind::record) finish(record);
  return Admission::now;
}

void Lane::finish(const InputRecord& record) {
  next_offset = record.offset + 1;
  is_dirty = true;
}

void Lane::wait(const Item& item, std::string_view handoff) {
  bookmark.wait = {item.event.commit_time_us, item.event.lsn, std::string(handoff)};
  is_dirty = true;
  waiting_since = std::chrono::steady_clock::now();
  held.push_front(item);
}

void Lane::end_wait(bool in_vain) {
  bookmark.wait.reset();
  wait_is_over = in_vain;
  offer_ = 2;
}

std::size_t Lane::next_offer() {
  if (is_waiting()) return 0;
  offer_ = std::min(offer_ * 2, Batch::max_items);
  return std::min(offer_, held.size());
}

void Lane::stage_mark(Changes& changes) const {
  LocalMark{bookmark.lineage, bookmark.changelog_end, now_s()}.stage(changes, scope);
}

}  // namespace detoast::kafka
