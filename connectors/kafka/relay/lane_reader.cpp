#include "connectors/kafka/relay/lane_reader.h"

#include <fmt/core.h>

#include <algorithm>

namespace detoast::kafka {
namespace {

// While a lane waits, the input may keep hand-offs from being looked for for this long.
constexpr std::chrono::milliseconds handoff_interval{5};
// In a backlog the next fetch is on its way, and a gap before it is no reason to commit.
constexpr std::chrono::milliseconds fetch_patience{100};
constexpr std::uint64_t backlog_records = 1000;

}  // namespace

void LaneReader::add_forgets(Batch& batch, Lanes& lanes) {
  for (auto& [partition, lane] : lanes.all()) {
    for (const Lane::Forget& forget : lane.forgets) {
      InputRecord& record = records_.emplace_back(InputRecord{.lane = &lane, .kind = InputRecord::Kind::forget});
      decoder_.add(batch, record).control->table = batch.arena().copy(forget.table);
    }
  }
}

void LaneReader::add_records(Batch& batch, Lanes& lanes, Consumer& consumer, HoleFinder& holes,
                             std::chrono::milliseconds wait) {
  add_held(batch, lanes);
  if (!lanes.holding().empty()) {
    wait = std::min(wait, handoff_interval);
  } else if (std::exchange(ran_dry_, false)) {
    // This visits every partition, so it is not asked for each batch.
    SourceGauges gauges;
    report_lanes(lanes, consumer, gauges);
    if (gauges.records_behind >= backlog_records) wait = std::max(wait, fetch_patience);
  }
  add_fetched(batch, lanes, consumer, holes, wait);
}

void LaneReader::add_held(Batch& batch, Lanes& lanes) {
  std::size_t bytes = 0;
  for (Lane* lane : lanes.holding()) {
    for (std::size_t i = 0, count = lane->next_offer(); i < count; ++i) {
      if (i > 0 && (batch.is_full() || bytes >= Batch::max_bytes)) break;
      Item& item = decoder_.add(batch, lane->held[i]);
      item.event.topic.wait_is_over = i == 0 && lane->wait_is_over;
      bytes += item.size_bytes;
    }
  }
}

void LaneReader::add_fetched(Batch& batch, Lanes& lanes, Consumer& consumer, HoleFinder& holes,
                             std::chrono::milliseconds wait) {
  while (!batch.is_full()) {
    const std::optional<Message> message = consumer.poll(batch.empty() ? wait : std::chrono::milliseconds(0));
    if (!message) {
      ran_dry_ = !batch.empty();
      return;
    }
    Lane* const lane = lanes.find(message->topic, message->partition);
    if (lane == nullptr || message->next_offset() <= lane->read_offset) continue;
    if (const std::optional<std::int64_t> end = holes.find(*lane, *message)) {
      decoder_.add(
          batch,
          records_.emplace_back(InputRecord{
              .lane = lane, .kind = InputRecord::Kind::hole, .offset = message->offset - 1, .partition_end = *end}));
    }
    lane->read_offset = message->next_offset();
    InputRecord& record = records_.emplace_back(InputRecord{.lane = lane, .offset = lane->read_offset - 1});
    if (message->is_end) {
      record.kind = InputRecord::Kind::skip;
    } else {
      record.take(*message, batch.arena());
    }
    decoder_.add(batch, record);
  }
}

void report_lanes(const Lanes& lanes, const Consumer& consumer, SourceGauges& gauges) {
  std::int64_t handled = 0;
  std::int64_t left = 0;
  gauges.is_following = true;
  for (const auto& [partition, lane] : lanes.all()) {
    const std::int64_t end = consumer.known_end(partition);
    gauges.is_following &= end >= 0 && lane.next_offset >= end;
    handled += lane.next_offset;
    left += std::max<std::int64_t>(end - lane.next_offset, 0);
  }
  gauges.partitions = lanes.all().size();
  gauges.offsets = handled;
  gauges.records_behind = left;
}

std::string locate_record(const Item& item) {
  const InputRecord& record = InputRecord::of(item);
  return fmt::format("{} offset {}", to_string(record.lane->input), record.offset);
}

}  // namespace detoast::kafka
