#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "connectors/kafka/client/owned.h"
#include "connectors/kafka/client/partition.h"
#include "connectors/kafka/client/properties.h"
#include "connectors/kit/record_creation.h"
#include "processor/base/stop_flag.h"

namespace detoast::kafka {

struct Inbox;

/// How to reach a cluster.
struct Access {
  /// The user's settings, with bootstrap.servers.
  const Properties& properties;
  const StopFlag& stop;
  /// For internal topics; it may be empty.
  RecordCreation record_creation;
};

/// One librdkafka instance. An error that a new instance might not meet is ErrorKind::transient, and leaves this one
/// unfit for use. Any call that waits throws ErrorKind::stopped once a stop is requested, unless it commits.
class Client {
 public:
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;

  /// The first offset that each partition still has.
  std::vector<std::int64_t> starts(std::span<const Partition> partitions);
  /// The offset after each partition's last record or, for a client that reads only committed ones, its last stable
  /// one.
  std::vector<std::int64_t> ends(std::span<const Partition> partitions);
  /// The offset of the first record with this timestamp or a later one; nothing if there is none.
  std::optional<std::int64_t> first_since(const Partition& partition, std::int64_t timestamp_ms);
  /// The group's offsets, or nothing if they cannot be had in time. A client that reads only committed records waits
  /// for the outcome of any transaction that holds one.
  std::optional<std::vector<Offset>> committed(std::span<const Partition> partitions, std::chrono::milliseconds wait);

  /// Such as "Kafka at broker:9092".
  std::string title() const;
  /// True if another process has taken over this one's id.
  bool is_fenced() const;
  /// Rises whenever a connection fails.
  std::uint64_t outages() const;

 protected:
  enum class Role : std::uint8_t { producer, consumer };
  /// How long a request may fail before the client is given up.
  static constexpr std::chrono::milliseconds patience{10'000};
  /// How long a blocking call may go without a look at the stop flag.
  static constexpr int slice_ms = 500;

  /// The user's properties override `defaults`.
  Client(const Access& access, Role role, const Properties& defaults,
         const std::function<void(rd_kafka_conf_s*)>& add_callbacks = {});
  ~Client();

  rd_kafka_s* handle() const { return handle_; }
  Inbox& inbox() const { return *inbox_; }
  const Access& access() const { return access_; }

  /// Throws for one of librdkafka's error codes. `action` is a verb, such as "read from orders".
  [[noreturn]] void fail(std::string_view action, int code, std::string_view detail = {}) const;
  void check(std::string_view action, int code) const {
    if (code != 0) fail(action, code);
  }
  /// Calls `attempt` until it returns no error code, for as long as that may help and `patience` lasts.
  void persist(std::string_view action, const std::function<int()>& attempt);
  /// Runs the callbacks that are due, where that takes no record.
  virtual void serve();

 private:
  std::vector<std::int64_t> list_offsets(std::span<const Partition> partitions, std::int64_t which);

  Access access_;
  std::shared_ptr<Inbox> inbox_;
  rd_kafka_s* handle_ = nullptr;
};

}  // namespace detoast::kafka
