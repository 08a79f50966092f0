#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>

#include "connectors/kafka/client/consumer.h"

namespace detoast::kafka {

/// The record limit of the topics that detoast creates. Default consumers can read that much.
inline constexpr std::size_t max_record_bytes = std::size_t{64} << 20U;

/// A topic, as far as writing to it goes.
struct Destination {
  std::string topic;
  std::size_t max_bytes = 0;
  /// True if it is compacted, and so refuses a record without a key.
  bool needs_key = false;
  /// False for records that are compressed already.
  bool compress = true;
};

struct Outgoing {
  /// -1 leaves it to the key, as Java's producer does.
  std::int32_t partition = -1;
  std::optional<std::string_view> key;
  /// The value is these one after the other; null if there is none.
  std::span<const std::string_view> value;
  /// Taken once the record is accepted.
  Headers* headers = nullptr;
  /// Zero for the current time.
  std::int64_t timestamp_ms = 0;
  /// Raised to the offset after the record by flush(). It must live until then.
  std::int64_t* end = nullptr;
};

/// Writes in transactions. It holds all that is sent until flush(), so the caller bounds its memory.
class Producer final : public Client {
 public:
  /// Fences any earlier producer with this id, and aborts what that left open. No batch of records will be larger than
  /// `batch_bytes`, unless it is a single record.
  Producer(const Access& access, const std::string& id, std::size_t batch_bytes);
  /// Aborts an open transaction, if that can be done quickly.
  ~Producer();

  /// Starts to look the topic up, so that the first record need not wait for that.
  void prepare(const Destination& destination) { topic(destination); }

  /// Throws as send() would for a record that the topic would refuse, and returns its size.
  static std::size_t check_record(const Destination& destination, const Outgoing& record);
  /// Begins a transaction if none is open. Throws ErrorKind::input, having sent nothing, if the topic would refuse the
  /// record: the broker would refuse its neighbours with it.
  void send(const Destination& destination, const Outgoing& record);
  bool is_in_transaction() const { return is_in_transaction_; }

  /// Waits until all records are delivered.
  void flush();
  /// Commits them together with the offsets, if the generation is still the group's.
  void commit(std::span<const Offset> offsets, const Generation& generation);
  /// Commits records that depend on no input.
  void commit();

 private:
  rd_kafka_topic_s* topic(const Destination& destination);
  void begin();
  void check_fatal() const;
  void await_full_batches(const std::size_t& undelivered_bytes, std::size_t allowed_bytes);
  void transact(std::string_view action, const std::function<rd_kafka_error_s*()>& call);

  std::map<std::string, Owned<rd_kafka_topic_s>, std::less<>> topics_;
  std::size_t batch_bytes_;
  bool is_in_transaction_ = false;
};

}  // namespace detoast::kafka
