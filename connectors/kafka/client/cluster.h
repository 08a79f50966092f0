#pragma once

#include <map>
#include <set>
#include <string>

#include "connectors/kafka/client/client.h"

struct rd_kafka_topic_result_s;

namespace detoast::kafka {

/// Starts the names of the topics that detoast keeps for itself.
inline constexpr std::string_view internal_prefix = "detoast-internal.";

struct TopicShape {
  std::int32_t partitions = 0;
  /// -1 asks for the brokers' default.
  std::int32_t replicas = -1;
};

struct TopicSettings {
  /// As they are in force.
  Properties all;
  /// Those that are set on the topic itself.
  Properties own;

  std::int64_t number(std::string_view name, std::int64_t fallback) const;
  bool has_policy(std::string_view policy) const;
};

/// Questions and orders to the cluster. It sees uncommitted records, and never waits for a transaction.
class Cluster final : public Client {
 public:
  /// `group` is the one whose offsets committed() reads.
  Cluster(const Access& access, const std::string& group);

  /// Waits for a first answer. If `strict`, a refused login or certificate is ErrorKind::usage, not an outage.
  void connect(bool strict);

  std::map<std::string, TopicShape> topics();
  TopicSettings settings(const std::string& topic);

  /// Both return once the partitions can be used. Another process may have done the same meanwhile, so they return how
  /// many partitions there are.
  std::int32_t create(const std::string& topic, TopicShape shape, const Properties& settings);
  std::int32_t grow(const std::string& topic, std::int32_t partitions);

  /// Names a topic of this cluster in a ledger.
  std::string ledger_entry(const std::string& topic);
  void remove(const std::string& topic);
  /// Returns false, and leaves them, while the group reads their topic.
  bool remove_offsets(const std::string& group, std::span<const Partition> partitions);
  /// Returns false, and sets none, while the group has members.
  bool set_offsets(const std::string& group, std::span<const Offset> offsets);
  bool has_members(const std::string& group);

 private:
  using Request = std::function<void(const rd_kafka_AdminOptions_s*, rd_kafka_queue_s*)>;
  /// The answer may be an error; ask() throws that.
  Owned<rd_kafka_op_s> await_answer(const Request& send);
  Owned<rd_kafka_op_s> ask(std::string_view action, const Request& send);
  /// `done_already` is the error code that says that another process was first.
  void check_results(std::string_view action, std::span<const rd_kafka_topic_result_s* const> results,
                     int done_already) const;
  bool is_listed_as_active(const std::string& group);
  std::int32_t await(const std::string& topic, std::int32_t at_least);
};

}  // namespace detoast::kafka
