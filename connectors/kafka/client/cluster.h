#pragma once

#include <map>
#include <set>
#include <string>

#include "connectors/kafka/client/client.h"
#include "detoast/error.h"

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

/// A topic to create.
struct NewTopic {
  std::string name;
  TopicShape shape;
  Properties settings;
};

/// Why the cluster does not create a topic.
struct Refusal {
  Error error;
  /// Other settings may do.
  bool is_about_settings = false;
};

/// Questions and orders to the cluster. It sees uncommitted records, and never waits for a transaction.
class Cluster final : public Client {
 public:
  /// `group` is the one whose offsets committed() reads.
  Cluster(const Access& access, const std::string& group);

  /// Waits for a first answer. If `strict`, a refused login or certificate is ErrorKind::usage, not an outage.
  void connect(bool strict);
  /// For an idle pipeline, which would not notice silent brokers. Now and then it waits for an answer.
  void keep_in_touch();

  std::map<std::string, TopicShape> topics();
  TopicSettings settings(const std::string& topic) { return settings(std::vector{topic}).front(); }
  std::vector<TopicSettings> settings(const std::vector<std::string>& topics);

  /// Gives an answer for each. One that exists is not refused. With `only_validates` nothing is created.
  std::vector<std::optional<Refusal>> create(std::span<const NewTopic> topics, bool only_validates);
  /// Both return once the partitions can be used. Another process may have been first, so they say how many there are.
  std::map<std::string, TopicShape> await(const std::vector<std::string>& topics, std::int32_t min_partitions = 1);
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
  using Request = std::function<void(rd_kafka_AdminOptions_s*, rd_kafka_queue_s*)>;
  /// The answer may be an error; ask() throws that.
  Owned<rd_kafka_op_s> await_answer(const Request& send);
  Owned<rd_kafka_op_s> ask(std::string_view action, const Request& send);
  /// `done_already` is the error code that says that another process was first.
  void check_results(std::string_view action, std::span<const rd_kafka_topic_result_s* const> results,
                     int done_already) const;
  bool is_listed_as_active(const std::string& group);
  void read_settings(std::span<const std::string> topics, std::span<TopicSettings> settings);
  void order_topics(std::span<const NewTopic> topics, bool only_validates, std::span<std::optional<Refusal>> answers);

  std::chrono::steady_clock::time_point heard_at_ = std::chrono::steady_clock::now();
};

}  // namespace detoast::kafka
