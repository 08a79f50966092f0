#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>

#include "connectors/kafka/client/batcher.h"
#include "processor/base/string_map.h"

namespace detoast::kafka {

/// Throws ErrorKind::usage for a setting that a Producer could not follow.
void check_producer_properties(const Properties& properties);

/// Writes in transactions. A thread of its own sends and commits, so the caller goes on to the next transaction while
/// the last one commits. An error of that thread is thrown by the next call that waits for it, and by every later one.
class Producer {
 public:
  /// Gives the offsets that commit with a transaction. It runs on the producer's thread, once the records are
  /// delivered.
  using Offsets = std::function<std::vector<Offset>()>;

  /// Fences any earlier producer with this id, and aborts what that left open. It holds about as much of the records
  /// as the pace says, however large a transaction is.
  Producer(const Access& access, const std::string& id, Pace& pace);
  /// Lets a commit end that the brokers have been asked for, and otherwise aborts.
  ~Producer();

  /// Starts to look the topic up, so that the first record need not wait for that.
  void prepare(const Destination& destination) { topic(destination); }
  /// Waits while the queue is full. Throws ErrorKind::input, having sent nothing, if the topic would refuse the record:
  /// the broker would refuse its neighbours with it.
  void send(const Destination& destination, const Outgoing& record);
  /// True if records have been sent since the last begin_commit().
  bool has_records() const { return has_records_; }

  /// The offsets are refused, and the records with them, unless `generation` is still the group's. The commit before
  /// this one must have ended.
  void begin_commit(Offsets offsets = {}, Generation generation = {});
  /// True once no commit is under way.
  bool end_commit(std::chrono::milliseconds wait);
  void await_commit();

  /// The offset after the last record that was delivered to the partition. Any thread may ask.
  std::int64_t end_of(const std::string& topic, std::int32_t partition);
  /// How long a transaction may be written to, to be well within its timeout. It is zero once that has very many
  /// partitions, since each costs the brokers a request, and a marker at the end.
  std::chrono::milliseconds max_transaction_age() const;
  /// About how long a commit keeps records from being sent.
  std::chrono::microseconds commit_cost() const { return answers_for_a_commit * client_.answer_time(); }
  bool is_fenced() const { return client_.is_fenced(); }

 private:
  using Clock = std::chrono::steady_clock;

  /// For the last batches, the offsets, the commit itself, and the partitions and first batches of the next.
  static constexpr int answers_for_a_commit = 6;

  struct Topic {
    rd_kafka_topic_s* handle = nullptr;
    std::atomic<std::int32_t> partitions = 0;
    std::deque<PartitionQueue> queues;
  };

  /// What the caller hands to the thread at once.
  struct Parcel {
    std::vector<QueuedRecord> records;
    std::size_t size_bytes = 0;
    bool ends_transaction = false;
    Offsets offsets;
    Generation generation;
  };

  Topic& topic(const Destination& destination);
  PartitionQueue& queue_of(const Destination& destination, const Outgoing& record);
  void hand_over();

  void run();
  std::optional<Parcel> take_parcel(bool wait);
  void send_batches(bool all);
  void commit(const Parcel& parcel);
  void follow_partition_counts();
  void follow_quota();

  Pace& pace_;
  /// The caller adds to it under the mutex, and the thread reads it under that. It outlives the client.
  StringMap<Topic> topics_;
  TransactionalClient client_;
  const std::size_t batch_bytes_;
  const std::chrono::milliseconds max_transaction_age_;

  // The caller's.
  Parcel gathered_;
  bool has_records_ = false;
  /// Counts the transactions. Records without a key go to one partition for a whole one.
  std::uint32_t turn_ = 1;
  /// How many partitions the open one has, with more for each that is written to for the first time.
  std::size_t partition_cost_ = 0;

  std::mutex mutex_;
  std::condition_variable has_work_;
  std::condition_variable has_progress_;
  std::deque<Parcel> parcels_;
  std::size_t held_bytes_ = 0;
  bool is_committing_ = false;
  std::exception_ptr failure_;
  std::atomic<bool> is_closing_ = false;

  // The thread's.
  Batcher batcher_{client_, pace_};
  Clock::time_point counted_partitions_at_ = Clock::now();
  std::thread thread_;
};

}  // namespace detoast::kafka
