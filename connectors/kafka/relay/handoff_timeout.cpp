#include "connectors/kafka/relay/handoff_timeout.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "processor/base/log.h"

namespace detoast::kafka {
namespace {

// Most waits end sooner, and should cost no request.
constexpr std::chrono::milliseconds short_wait{100};
constexpr std::chrono::milliseconds question_interval{20};
constexpr std::chrono::milliseconds question_wait{1000};
constexpr std::chrono::seconds long_wait{60};

bool is_before(const Wait& wait, std::int32_t partition, const Wait& other, std::int32_t other_partition) {
  return std::tie(wait.commit_time_us, wait.lsn, partition) <
         std::tie(other.commit_time_us, other.lsn, other_partition);
}

}  // namespace

void HandoffTimeout::check() {
  std::map<std::string_view, Lane*> earliest;
  for (Lane* lane : lanes_.holding()) {
    if (!lane->is_waiting()) continue;
    Lane*& first = earliest[lane->input.topic];
    if (first == nullptr ||
        is_before(*lane->bookmark.wait, lane->input.number, *first->bookmark.wait, first->input.number)) {
      first = lane;
    }
  }
  for (const auto& [topic, lane] : earliest) {
    Watch& watch = watches_[lane->input.topic];
    if (has_ends(*lane, watch) && is_stuck(*lane, watch)) {
      lane->end_wait(true);
    } else if (Clock::now() - std::max(lane->waiting_since, warned_at_) > long_wait + grace_) {
      warned_at_ = Clock::now();
      log::warn(
          fmt::format("{} offset {} waits for the other half of a key change, until the topic's other partitions "
                      "have caught up",
                      to_string(lane->input), lane->held[0].offset));
    }
  }
}

bool HandoffTimeout::has_ends(const Lane& lane, Watch& watch) {
  const auto ends = [&] { return cluster_.ends(partitions_of(lane.input.topic, lane.route->partitions)); };
  if (std::ssize(watch.first_ends) != lane.route->partitions ||
      lane.held[0].offset >= watch.first_ends[static_cast<std::size_t>(lane.input.number)]) {
    if (Clock::now() - lane.waiting_since < short_wait) return false;
    watch = {.first_ends = ends()};
    watch.since = Clock::now();
    watch.outages = cluster_.outages();
  }
  if (!watch.second_ends.empty()) return true;
  if (Clock::now() - watch.since < grace_) return false;
  watch.second_ends = ends();
  // The delete may have been held up by the same outage.
  if (cluster_.outages() != watch.outages) watch = {};
  return !watch.second_ends.empty();
}

bool HandoffTimeout::is_stuck(const Lane& lane, Watch& watch) {
  const auto end_of = [&](const Partition& partition) {
    return watch.second_ends[static_cast<std::size_t>(partition.number)];
  };
  std::vector<Partition> remote;
  for (const Partition& partition : partitions_of(lane.input.topic, lane.route->partitions)) {
    const Lane* const local = lanes_.find(partition.topic, partition.number);
    if (local == nullptr) {
      remote.push_back(partition);
    } else if (!local->is_waiting() && local->next_offset < end_of(partition)) {
      return false;
    }
  }
  if (remote.empty()) return true;
  if (Clock::now() < watch.next_question) return false;
  const std::optional<std::vector<Offset>> committed = cluster_.committed(remote, question_wait);
  if (committed && std::ranges::all_of(*committed, [&](const Offset& other) {
        return cannot_help(other, lane, end_of(other.partition));
      })) {
    return true;
  }
  watch.next_question = Clock::now() + question_interval;
  return false;
}

bool HandoffTimeout::cannot_help(const Offset& other, const Lane& lane, std::int64_t end) {
  const std::optional<Bookmark> bookmark = Bookmark::parse(other.metadata);
  if (!bookmark || bookmark->handoffs_end > group_->shared.position()) return false;
  if (other.next >= end) return true;
  std::string handoff;
  return bookmark->wait && is_before(*lane.bookmark.wait, lane.input.number, *bookmark->wait, other.partition.number) &&
         !group_->shared.has_sent(bookmark->wait->handoff) &&
         !group_->store.get(KeySpace::records, bookmark->wait->handoff, handoff);
}

}  // namespace detoast::kafka
