#pragma once

#include <chrono>
#include <deque>
#include <memory>
#include <string>

#include "connectors/kafka/relay/bookmark.h"
#include "connectors/kafka/relay/held_records.h"
#include "connectors/kafka/relay/routes.h"
#include "processor/model/source.h"
#include "processor/model/store.h"

namespace detoast::kafka {

/// An input partition that this instance owns: how far it has come, and what waits on it.
class Lane {
 public:
  /// An order to forget a table's values, or with no name all.
  struct Forget {
    std::string table;
    /// What the bookmark says once it is carried out.
    std::int64_t forgets_end = 0;
  };

  Lane(Partition partition, std::shared_ptr<const Route> topics, std::int64_t offset, Bookmark mark);

  /// Decides, as Source::admit does, about one of the lane's items.
  Admission admit(const Item& item);
  /// The record has left its output, or needs none.
  void finish(const InputRecord& record);

  void wait(const Item& item, std::string_view handoff);
  /// Lets the record that waits come again, with its hand-off or, if `in_vain`, without.
  void end_wait(bool in_vain);
  bool is_waiting() const { return bookmark.wait.has_value(); }
  /// How many held records to try next. It starts low after a wait, since the next wait wastes the rest.
  std::size_t next_offer();
  /// Notes that the store holds the changelog as far as the bookmark says.
  void stage_mark(Changes& changes) const;

  const Partition input;
  const std::string scope;
  const std::shared_ptr<const Route> route;

  /// The first offset that has not been handled, and the first that has not been read.
  std::int64_t next_offset;
  std::int64_t read_offset;
  /// Where fetching starts, which is after those if compaction has removed the partition's start.
  std::int64_t fetch_start;
  /// Where the partition ended when its last hole was found.
  std::int64_t hole_until = 0;
  Bookmark bookmark;
  /// True if the offset or the bookmark must be committed.
  bool is_dirty = false;
  /// True if the open transaction has records for its changelog.
  bool has_logged = false;

  std::deque<Forget> forgets;
  HeldRecords held;
  bool is_paused = false;
  std::chrono::steady_clock::time_point waiting_since;
  /// The first held record is to go on without its hand-off.
  bool wait_is_over = false;

 private:
  std::size_t offer_ = 0;
};

}  // namespace detoast::kafka
