#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <span>
#include <string>

#include "connectors/kafka/client/consumer.h"
#include "connectors/kafka/client/outgoing.h"
#include "connectors/kafka/client/partition_queue.h"

namespace detoast::kafka {

/// The largest batch of records that is sent to any topic, before compression.
inline constexpr std::size_t max_batch_bytes = std::size_t{4} << 20U;

/// librdkafka's side of a Producer. Each call waits for the brokers as long as it must.
class TransactionalClient final : public Client {
 public:
  /// Fences any earlier producer with this id, and aborts what that left open.
  TransactionalClient(const Access& access, const std::string& id);
  /// Aborts an open transaction, if that can be done quickly.
  ~TransactionalClient();

  /// The number that one of librdkafka's settings has.
  std::int64_t setting(const char* name) const;
  /// Starts to look the topic up. The handle lives as long as the client. Another thread may make the other calls.
  rd_kafka_topic_s* open(const Destination& destination);
  /// Of the topics that are open, by name. A topic is missing if the brokers do not say in time.
  std::map<std::string, std::int32_t> count_partitions();

  /// Begins a transaction if none is open, and takes the record's bytes. Its queue must outlive the client.
  void produce(QueuedRecord& record);
  /// Sends what has been produced. Returns when a queue's batch is delivered, or after `wait`.
  void await_delivery(std::chrono::milliseconds wait);
  /// Commits the records, which must be delivered, with the offsets, if the generation is still the group's.
  void commit(std::span<const Offset> offsets, const Generation& generation);
  /// The shortest time that the coordinator has lately taken to answer a commit; zero before the first.
  std::chrono::microseconds answer_time() const { return answer_time_; }
  /// Zero if none is open.
  std::chrono::steady_clock::duration transaction_age() const;
  /// The longest time that a quota has held a request back since the last call.
  std::chrono::milliseconds take_throttle();

 private:
  void begin();
  void check_deliveries() const;
  void transact(std::string_view action, const std::function<rd_kafka_error_s*()>& call);

  std::vector<Owned<rd_kafka_topic_s>> topics_;
  bool is_in_transaction_ = false;
  std::chrono::steady_clock::time_point began_at_, committed_at_;
  std::deque<std::chrono::microseconds> recent_answer_times_;
  std::atomic<std::chrono::microseconds> answer_time_{};
};

}  // namespace detoast::kafka
