#include "connectors/kafka/relay/hole_finder.h"

#include <fmt/core.h>

#include "processor/base/log.h"

namespace detoast::kafka {
namespace {

constexpr std::chrono::seconds policy_lifetime{3};
// Well within the timeout of the transaction that is open meanwhile.
constexpr std::chrono::seconds reading_patience{3};

}  // namespace

std::optional<std::int64_t> HoleFinder::find_hole(Lane& lane, const Message& message) {
  if (!is_compacted(lane.input.topic)) return std::nullopt;
  // An aborted transaction ends in a marker. Among compacted records there are too many of those to read each again.
  if (message.follows_marker && message.offset >= lane.hole_until &&
      has_aborted_records(lane.input, lane.read_offset, message.offset)) {
    return std::nullopt;
  }
  log::warn_once(
      fmt::format("{} was compacted before all of it was read, so the rows that changed meanwhile lose their "
                  "stored values. To avoid that, keep its min.compaction.lag.ms above the longest time that "
                  "relay can be behind",
                  lane.input.topic));
  const std::int64_t end = consumer_.known_end(lane.input);
  lane.hole_until = end > message.offset ? end : cluster_.ends({&lane.input, 1})[0];
  return lane.hole_until;
}

// A topic that has been seen compacted may keep its holes after its policy has changed.
bool HoleFinder::is_compacted(const std::string& topic) {
  const auto [entry, is_new] = policies_.try_emplace(topic);
  auto& [is_compacted, asked_at] = entry->second;
  if (is_new || (!is_compacted && Clock::now() - asked_at > policy_lifetime))
    entry->second = {cluster_.settings(topic).has_policy("compact"), Clock::now()};
  return is_compacted;
}

// True if every offset of the range still has a record or a marker.
bool HoleFinder::has_aborted_records(const Partition& partition, std::int64_t from, std::int64_t to) {
  if (from < cluster_.starts({&partition, 1})[0]) return false;
  Consumer consumer(access_,
                    {.group = group_, .queue_bytes = std::size_t{1} << 20U, .is_brief = true, .reads_aborted = true});
  consumer.assign(std::array{Offset{partition, from}});
  for (const Clock::time_point deadline = Clock::now() + reading_patience; Clock::now() < deadline;) {
    access_.stop.check();
    const std::optional<Message> message = consumer.poll(std::chrono::milliseconds(100));
    if (!message) continue;
    if (message->is_end || !follows(from, *message)) return false;
    if (message->offset >= to) return true;
    from = message->next_offset();
  }
  return false;
}

}  // namespace detoast::kafka
