#pragma once

#include <optional>
#include <string>
#include <vector>

#include "connectors/kafka/client/client.h"
#include "connectors/kafka/client/headers.h"

namespace detoast::kafka {

/// A record, or word that a partition has been read to its end. Its views live as long as it does.
struct Message {
  std::string_view topic;
  std::int32_t partition = 0;
  /// At an end: the offset that the next record will have at least.
  std::int64_t offset = 0;
  bool is_end = false;
  /// If the offset before it gave no record: that one holds a transaction's marker.
  bool follows_marker = false;
  std::optional<std::string_view> key, value;
  Owned<rd_kafka_message_s> handle;

  std::int64_t next_offset() const { return is_end ? offset : offset + 1; }
  std::int64_t timestamp_ms() const;
  /// True if that is the broker's time, and not the producer's.
  bool has_append_time() const;
  Headers take_headers() const;
};

/// Names one assignment of a group's member. Offsets sent with it are refused once the group has moved on.
using Generation = std::shared_ptr<rd_kafka_consumer_group_metadata_s>;

struct Rebalance {
  enum class Kind : std::uint8_t { assigned, revoked, lost };

  Kind kind;
  std::vector<Partition> partitions;
};

struct ConsumerOptions {
  std::string group;
  /// The static id of a member of the group; empty for a consumer that only reads what it is told to.
  std::string member;
  /// How much it may fetch ahead.
  std::size_t queue_bytes = 0;
  /// It reads only up to an end, and should not have to wait there to be told so.
  bool is_brief = false;
  /// It gets the records of aborted and open transactions too.
  bool reads_aborted = false;
};

/// Reads committed records from explicit offsets.
class Consumer final : public Client {
 public:
  Consumer(const Access& access, const ConsumerOptions& options);
  ~Consumer();

  /// The limits that follow from `queue_bytes`, which the user may lower.
  static Properties fetch_limits(std::size_t queue_bytes);

  /// Returns nothing after `wait`, and at once while a rebalance has not been taken.
  std::optional<Message> poll(std::chrono::milliseconds wait);

  /// The end of an assigned partition as of its last fetch; negative before the first.
  std::int64_t known_end(const Partition& partition) const;

  /// Reads these partitions, and no others, from now on.
  void assign(std::span<const Offset> offsets);
  /// Only a partition that is running may be paused, and only a paused one resumed. A pause outlives a rebalance.
  void set_paused(const Partition& partition, bool paused);

  /// Joins the group with these topics, or with none leaves it.
  void subscribe(const std::vector<std::string>& topics);
  /// The group then waits for assign() after an assignment, and for release() after the others.
  std::optional<Rebalance> take_rebalance();
  void release();
  Generation generation() const;

 private:
  // Its callbacks share the queue of records, so poll() runs them.
  void serve() override {}
  void keep_fetching(bool ran_dry);

  std::size_t taken_bytes_ = 0;
};

}  // namespace detoast::kafka
