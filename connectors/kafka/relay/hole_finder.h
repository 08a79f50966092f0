#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>

#include "connectors/kafka/relay/lane.h"

namespace detoast::kafka {

/// Tells the offsets that compaction may have emptied from those of transaction markers and aborted records.
class HoleFinder {
 public:
  /// `consumer` is the one that reads the lanes.
  HoleFinder(const Access& access, std::string group, Cluster& cluster, Consumer& consumer)
      : access_(access), group_(std::move(group)), cluster_(cluster), consumer_(consumer) {}

  /// For the message that follows what the lane has read. If records may have been removed in between, it returns an
  /// offset that the compaction did not reach. None is missed before the partition's end, since a record is removed
  /// only for a later one.
  std::optional<std::int64_t> find(Lane& lane, const Message& message) {
    const bool is_whole = lane.read_offset >= lane.fetch_start && follows(lane.read_offset, message);
    return message.is_end || is_whole ? std::nullopt : find_hole(lane, message);
  }

 private:
  using Clock = std::chrono::steady_clock;

  /// True if nothing but one transaction marker lies between `next_offset` and the message.
  static bool follows(std::int64_t next_offset, const Message& message) {
    return message.offset == next_offset || (message.follows_marker && message.offset == next_offset + 1);
  }
  std::optional<std::int64_t> find_hole(Lane& lane, const Message& message);
  bool is_compacted(const std::string& topic);
  bool has_aborted_records(const Partition& partition, std::int64_t from, std::int64_t to);

  const Access& access_;
  std::string group_;
  Cluster& cluster_;
  Consumer& consumer_;
  /// For each topic, whether it is compacted, and when that was asked.
  std::map<std::string, std::pair<bool, Clock::time_point>> policies_;
};

}  // namespace detoast::kafka
