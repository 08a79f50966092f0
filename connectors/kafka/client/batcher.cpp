#include "connectors/kafka/client/batcher.h"

#include <algorithm>
#include <utility>

namespace detoast::kafka {
namespace {

// A connection has five requests in flight, each for one partition, so a small batch wastes a place.
constexpr std::size_t worthwhile_batch_bytes = std::size_t{512} << 10U;
// New records wait this long for a look, while others are in flight.
constexpr std::chrono::milliseconds delivery_wait{5};

bool is_in_flight(const PartitionQueue& queue) { return queue.batch_in_flight_bytes > 0; }
bool is_idle(const PartitionQueue* queue) { return queue->waiting.empty() && !is_in_flight(*queue); }

}  // namespace

void Batcher::add(std::vector<QueuedRecord>& records) {
  for (QueuedRecord& record : records) {
    PartitionQueue& queue = *record.queue;
    if (is_idle(&queue)) active_.push_back(&queue);
    queue.waiting_bytes += record.size_bytes;
    waiting_bytes_ += record.size_bytes;
    queue.waiting.push_back(std::move(record));
  }
}

bool Batcher::is_worth_sending(const PartitionQueue& queue) const {
  return queue.waiting_bytes >= std::min(worthwhile_batch_bytes, queue.batch_bytes) ||
         waiting_bytes_ >= pace_.bytes() / 2;
}

bool Batcher::has_work() const {
  return std::ranges::any_of(
      active_, [&](const PartitionQueue* queue) { return is_in_flight(*queue) || is_worth_sending(*queue); });
}

void Batcher::send_batch(PartitionQueue& queue) {
  const std::size_t batch_bytes = std::min(queue.batch_bytes, pace_.bytes() / 4);
  auto record = queue.waiting.begin();
  do {
    client_.produce(*record);
    queue.batch_in_flight_bytes += record->size_bytes;
  } while (++record != queue.waiting.end() && queue.batch_in_flight_bytes + record->size_bytes <= batch_bytes);
  queue.waiting.erase(queue.waiting.begin(), record);
  queue.waiting_bytes -= queue.batch_in_flight_bytes;
  waiting_bytes_ -= queue.batch_in_flight_bytes;
}

std::size_t Batcher::step(bool all) {
  for (PartitionQueue* queue : active_) {
    if (!is_in_flight(*queue) && (all || is_worth_sending(*queue))) send_batch(*queue);
  }
  client_.await_delivery(delivery_wait);
  std::size_t delivered_bytes = 0;
  for (PartitionQueue* queue : active_) {
    if (queue->undelivered_records == 0) delivered_bytes += std::exchange(queue->batch_in_flight_bytes, 0);
    // Memory must not add up over the partitions that have ever been busy.
    if (is_idle(queue)) queue->waiting = std::vector<QueuedRecord>();
  }
  std::erase_if(active_, is_idle);
  return delivered_bytes;
}

}  // namespace detoast::kafka
