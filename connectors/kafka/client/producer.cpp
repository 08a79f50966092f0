#include "connectors/kafka/client/producer.h"

#include <algorithm>
#include <utility>

#include "connectors/kafka/client/handles.h"
#include "detoast/error.h"

namespace detoast::kafka {
namespace {

using std::chrono::milliseconds;

// What librdkafka and the queues need for a record besides its bytes.
constexpr std::size_t queued_overhead_bytes = 200;
// The thread is woken once for each so much.
constexpr std::size_t parcel_bytes = std::size_t{256} << 10U;
// For one transaction. A broker has more to do for a producer's first write to a partition.
constexpr std::size_t max_partition_cost = 2000;
constexpr std::size_t first_write_cost = 8;

QueuedRecord copy_of(const Outgoing& record) {
  const std::string_view key = record.key.value_or("");
  QueuedRecord copy{.timestamp_ms = record.timestamp_ms};
  copy.bytes.reset(static_cast<char*>(rd_kafka_mem_malloc(nullptr, record.value_bytes() + key.size() + 1)));
  char* end = copy.bytes.get();
  for (const std::string_view piece : record.value) end += piece.copy(end, piece.size());
  if (!record.value.empty()) copy.value = {copy.bytes.get(), end};
  if (record.key) copy.key = {end, key.copy(end, key.size())};
  if (record.headers != nullptr) copy.headers = std::move(*record.headers);
  return copy;
}

}  // namespace

void check_producer_properties(const Properties& properties) {
  refuse_above(properties, {{"batch.size", std::to_string(max_batch_bytes)}}, "detoast makes no larger batch");
}

Producer::Producer(const Access& access, const std::string& id, Pace& pace)
    : pace_(pace),
      client_(access, id),
      batch_bytes_(std::min(static_cast<std::size_t>(client_.setting("batch.size")), pace.max_bytes() / 4)),
      max_transaction_age_(client_.setting("transaction.timeout.ms") / 4),
      thread_([this] { run(); }) {}

Producer::~Producer() {
  {
    const std::lock_guard lock(mutex_);
    is_closing_ = true;
  }
  has_work_.notify_one();
  thread_.join();
}

Producer::Topic& Producer::topic(const Destination& destination) {
  if (const auto known = topics_.find(destination.topic); known != topics_.end()) return known->second;
  rd_kafka_topic_t* const handle = client_.open(destination);
  const std::lock_guard lock(mutex_);
  Topic& opened = topics_[destination.topic];
  opened.handle = handle;
  opened.partitions = destination.partitions;
  return opened;
}

PartitionQueue& Producer::queue_of(const Destination& destination, const Outgoing& record) {
  Topic& to = topic(destination);
  std::int32_t partition = record.partition;
  if (partition < 0) {
    const std::int32_t count = to.partitions;
    partition = record.key ? rd_kafka_msg_partitioner_murmur2(to.handle, record.key->data(), record.key->size(), count,
                                                              nullptr, nullptr)
                           : static_cast<std::int32_t>((turn_ - 1) % static_cast<std::uint32_t>(count));
  }
  while (std::ssize(to.queues) <= partition) {
    const std::lock_guard lock(mutex_);
    PartitionQueue& queue = to.queues.emplace_back();
    queue.topic = to.handle;
    queue.partition = static_cast<std::int32_t>(to.queues.size() - 1);
    // Compression can make a batch a little larger.
    queue.batch_bytes = std::min(batch_bytes_, destination.max_bytes - destination.max_bytes / 32);
  }
  return to.queues[static_cast<std::size_t>(partition)];
}

void Producer::send(const Destination& destination, const Outgoing& record) {
  const std::size_t size_bytes = record.checked_size(destination) + queued_overhead_bytes;
  PartitionQueue& queue = queue_of(destination, record);
  if (queue.turn != turn_) partition_cost_ += std::exchange(queue.turn, turn_) == 0 ? first_write_cost : 1;
  QueuedRecord& queued = gathered_.records.emplace_back(copy_of(record));
  queued.queue = &queue;
  queued.size_bytes = size_bytes;
  gathered_.size_bytes += size_bytes;
  has_records_ = true;
  if (gathered_.size_bytes < std::min(parcel_bytes, pace_.bytes() / 4)) return;
  hand_over();
  std::unique_lock lock(mutex_);
  has_progress_.wait(lock, [&] { return held_bytes_ <= pace_.bytes() || failure_; });
  if (failure_) std::rethrow_exception(failure_);
}

void Producer::hand_over() {
  const std::size_t count = gathered_.records.size();
  {
    const std::lock_guard lock(mutex_);
    held_bytes_ += gathered_.size_bytes;
    is_committing_ |= gathered_.ends_transaction;
    parcels_.push_back(std::exchange(gathered_, {}));
  }
  has_work_.notify_one();
  gathered_.records.reserve(count);
}

void Producer::begin_commit(Offsets offsets, Generation generation) {
  gathered_.ends_transaction = true;
  gathered_.offsets = std::move(offsets);
  gathered_.generation = std::move(generation);
  hand_over();
  has_records_ = false;
  ++turn_;
  partition_cost_ = 0;
}

milliseconds Producer::max_transaction_age() const {
  const std::size_t max_cost =
      std::max(max_partition_cost * pace_.bytes() / pace_.max_bytes(), max_partition_cost / 16);
  return partition_cost_ < max_cost ? max_transaction_age_ : milliseconds(0);
}

bool Producer::end_commit(milliseconds wait) {
  std::unique_lock lock(mutex_);
  if (wait.count() > 0) has_progress_.wait_for(lock, wait, [&] { return !is_committing_ || failure_; });
  // A failure after the commit is the next transaction's.
  if (is_committing_ && failure_) std::rethrow_exception(failure_);
  return !is_committing_;
}

void Producer::await_commit() {
  while (!end_commit(std::chrono::seconds(1))) {
  }
}

std::int64_t Producer::end_of(const std::string& topic, std::int32_t partition) {
  const std::lock_guard lock(mutex_);
  const std::int64_t end = topics_.at(topic).queues.at(static_cast<std::size_t>(partition)).end;
  if (end < 0)
    throw Error(ErrorKind::transient, "Kafka gave no offset for a record of " + to_string({topic, partition}));
  return end;
}

void Producer::run() {
  try {
    while (!is_closing_) {
      while (std::optional<Parcel> parcel = take_parcel(!batcher_.has_work())) {
        batcher_.add(parcel->records);
        if (parcel->ends_transaction) commit(*parcel);
      }
      send_batches(false);
    }
  } catch (...) {
    if (client_.transaction_age() > 2 * max_transaction_age_) pace_.shrink("a Kafka transaction has taken too long");
    const std::lock_guard lock(mutex_);
    failure_ = std::current_exception();
    has_progress_.notify_one();
  }
}

std::optional<Producer::Parcel> Producer::take_parcel(bool wait) {
  std::unique_lock lock(mutex_);
  if (wait) has_work_.wait(lock, [&] { return !parcels_.empty() || is_closing_; });
  if (parcels_.empty() || is_closing_) return std::nullopt;
  Parcel parcel = std::move(parcels_.front());
  parcels_.pop_front();
  return parcel;
}

void Producer::send_batches(bool all) {
  const std::size_t delivered_bytes = batcher_.step(all);
  follow_quota();
  if (delivered_bytes == 0) return;
  const std::lock_guard lock(mutex_);
  held_bytes_ -= delivered_bytes;
  has_progress_.notify_one();
}

// Offsets that are sent before the records are out wait for a retry.
void Producer::commit(const Parcel& parcel) {
  while (!batcher_.empty() && !is_closing_) send_batches(true);
  if (is_closing_) return;
  client_.commit(parcel.offsets ? parcel.offsets() : std::vector<Offset>(), parcel.generation);
  pace_.grow();
  follow_partition_counts();
  const std::lock_guard lock(mutex_);
  is_committing_ = false;
  has_progress_.notify_one();
}

void Producer::follow_quota() {
  const milliseconds throttle = client_.take_throttle();
  if (throttle > max_transaction_age_ / 5) {
    pace_.shrink("a quota of the brokers holds the records back");
  } else if (throttle.count() > 0) {
    pace_.hold();
  }
}

void Producer::follow_partition_counts() {
  const milliseconds interval(client_.setting("topic.metadata.refresh.interval.ms"));
  if (interval.count() <= 0 || Clock::now() - counted_partitions_at_ < interval) return;
  const std::map<std::string, std::int32_t> counts = client_.count_partitions();
  counted_partitions_at_ = Clock::now();
  const std::lock_guard lock(mutex_);
  for (const auto& [name, count] : counts) {
    if (const auto known = topics_.find(name); known != topics_.end()) known->second.partitions = count;
  }
}

}  // namespace detoast::kafka
