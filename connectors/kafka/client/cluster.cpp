#include "connectors/kafka/client/cluster.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "connectors/kafka/client/handles.h"
#include "connectors/kafka/client/remedies.h"
#include "processor/base/log.h"

namespace detoast::kafka {
namespace {

int read_metadata(rd_kafka_t* client, bool all_topics, int timeout_ms, Owned<const rd_kafka_metadata_t>& metadata) {
  const rd_kafka_metadata_t* answer = nullptr;
  const int code = rd_kafka_metadata(client, all_topics ? 1 : 0, nullptr, &answer, timeout_ms);
  metadata.reset(answer);
  return code;
}

std::string_view text_or_empty(const char* text) { return text != nullptr ? text : ""; }

/// Of the answer to a request about one group's offsets.
int first_error(std::span<const rd_kafka_group_result_t* const> results) {
  if (results.size() != 1) return RD_KAFKA_RESP_ERR__BAD_MSG;
  if (const rd_kafka_error_t* error = rd_kafka_group_result_error(results[0])) return rd_kafka_error_code(error);
  const rd_kafka_topic_partition_list_t* const partitions = rd_kafka_group_result_partitions(results[0]);
  if (partitions == nullptr) return RD_KAFKA_RESP_ERR__BAD_MSG;
  for (const auto& entry : entries(*partitions)) {
    if (entry.err != 0) return entry.err;
  }
  return 0;
}

}  // namespace

std::int64_t TopicSettings::number(std::string_view name, std::int64_t fallback) const {
  const auto found = all.find(name);
  return found == all.end() ? fallback : std::strtoll(found->second.c_str(), nullptr, 10);
}

bool TopicSettings::has_policy(std::string_view policy) const {
  const auto found = all.find("cleanup.policy");
  return std::string_view(found == all.end() ? "delete" : found->second.c_str()).find(policy) != std::string::npos;
}

Cluster::Cluster(const Access& access, const std::string& group)
    : Client(access, Role::consumer,
             {{"group.id", group}, {"enable.auto.commit", "false"}, {"isolation.level", "read_uncommitted"}}) {}

void Cluster::connect(bool strict) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  for (int slice = slice_ms;; slice += slice_ms) {
    Owned<const rd_kafka_metadata_t> metadata;
    const int code = read_metadata(handle(), false, slice, metadata);
    serve();
    if (code == 0) return;
    access().stop.check();
    const int last = inbox().last_code;
    const bool refused = last == RD_KAFKA_RESP_ERR__AUTHENTICATION || last == RD_KAFKA_RESP_ERR__SSL;
    if (!refused && std::chrono::steady_clock::now() < deadline) continue;
    throw Error(refused && strict ? ErrorKind::usage : ErrorKind::transient,
                fmt::format("cannot connect to Kafka: {}", last == 0 ? "no broker answers" : inbox().last_error),
                connection_fix(last, access().properties));
  }
}

std::map<std::string, TopicShape> Cluster::topics() {
  Owned<const rd_kafka_metadata_t> metadata;
  persist("list the topics", [&] { return read_metadata(handle(), true, 10 * slice_ms, metadata); });
  std::map<std::string, TopicShape> shapes;
  for (const auto& topic : std::span(metadata->topics, static_cast<std::size_t>(metadata->topic_cnt))) {
    if (topic.partition_cnt > 0) shapes[topic.topic] = {topic.partition_cnt, topic.partitions[0].replica_cnt};
  }
  return shapes;
}

Owned<rd_kafka_event_t> Cluster::await_answer(const Request& send) {
  const Owned<rd_kafka_queue_t> queue(rd_kafka_queue_new(handle()));
  const Owned<rd_kafka_AdminOptions_t> options(rd_kafka_AdminOptions_new(handle(), RD_KAFKA_ADMIN_OP_ANY));
  rd_kafka_AdminOptions_set_request_timeout(options.get(), static_cast<int>(3 * patience.count()), nullptr, 0);
  send(options.get(), queue.get());
  for (;;) {
    Owned<rd_kafka_event_t> answer(rd_kafka_queue_poll(queue.get(), slice_ms));
    serve();
    if (answer) return answer;
    access().stop.check();
  }
}

Owned<rd_kafka_event_t> Cluster::ask(std::string_view action, const Request& send) {
  Owned<rd_kafka_event_t> answer = await_answer(send);
  const int code = rd_kafka_event_error(answer.get());
  if (code != 0) fail(action, code, text_or_empty(rd_kafka_event_error_string(answer.get())));
  return answer;
}

TopicSettings Cluster::settings(const std::string& topic) {
  const std::string action = "read the settings of " + topic;
  TopicSettings settings;
  persist(action, [&] {
    const Owned<rd_kafka_ConfigResource_t> resource(
        rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic.c_str()));
    const auto answer = ask(action, [&](const rd_kafka_AdminOptions_t* options, rd_kafka_queue_t* queue) {
      rd_kafka_ConfigResource_t* asked = resource.get();
      rd_kafka_DescribeConfigs(handle(), &asked, 1, options, queue);
    });
    std::size_t count = 0;
    const auto* const* results = rd_kafka_DescribeConfigs_result_resources(answer.get(), &count);
    if (count != 1) return static_cast<int>(RD_KAFKA_RESP_ERR__BAD_MSG);
    if (const int code = rd_kafka_ConfigResource_error(results[0]); code != 0) return code;
    const auto* const* entries = rd_kafka_ConfigResource_configs(results[0], &count);
    for (const rd_kafka_ConfigEntry_t* entry : std::span(entries, count)) {
      const char* const value = rd_kafka_ConfigEntry_value(entry);
      if (value == nullptr) continue;
      settings.all[rd_kafka_ConfigEntry_name(entry)] = value;
      if (rd_kafka_ConfigEntry_source(entry) == RD_KAFKA_CONFIG_SOURCE_DYNAMIC_TOPIC_CONFIG) {
        settings.own[rd_kafka_ConfigEntry_name(entry)] = value;
      }
    }
    return 0;
  });
  return settings;
}

void Cluster::check_results(std::string_view action, std::span<const rd_kafka_topic_result_t* const> results,
                            int done_already) const {
  for (const rd_kafka_topic_result_t* result : results) {
    const int code = rd_kafka_topic_result_error(result);
    if (code != 0 && code != done_already)
      fail(action, code, text_or_empty(rd_kafka_topic_result_error_string(result)));
  }
}

std::int32_t Cluster::create(const std::string& topic, TopicShape shape, const Properties& settings) {
  const std::string action = "create the topic " + topic;
  if (access().record_creation && topic.starts_with(internal_prefix)) access().record_creation(ledger_entry(topic));
  const Owned<rd_kafka_NewTopic_t> order(
      rd_kafka_NewTopic_new(topic.c_str(), shape.partitions, shape.replicas, nullptr, 0));
  if (!order) fail(action, RD_KAFKA_RESP_ERR_INVALID_PARTITIONS);
  for (const auto& [name, value] : settings) rd_kafka_NewTopic_set_config(order.get(), name.c_str(), value.c_str());
  const auto answer = ask(action, [&](const rd_kafka_AdminOptions_t* options, rd_kafka_queue_t* queue) {
    rd_kafka_NewTopic_t* asked = order.get();
    rd_kafka_CreateTopics(handle(), &asked, 1, options, queue);
  });
  std::size_t count = 0;
  const auto* const* results = rd_kafka_CreateTopics_result_topics(answer.get(), &count);
  check_results(action, {results, count}, RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS);
  if (rd_kafka_topic_result_error(results[0]) == 0) log::info("created the topic " + topic);
  return await(topic, 1);
}

std::int32_t Cluster::grow(const std::string& topic, std::int32_t partitions) {
  const std::string action = "add partitions to " + topic;
  const Owned<rd_kafka_NewPartitions_t> order(
      rd_kafka_NewPartitions_new(topic.c_str(), static_cast<std::size_t>(partitions), nullptr, 0));
  if (!order) fail(action, RD_KAFKA_RESP_ERR_INVALID_PARTITIONS);
  const auto answer = ask(action, [&](const rd_kafka_AdminOptions_t* options, rd_kafka_queue_t* queue) {
    rd_kafka_NewPartitions_t* asked = order.get();
    rd_kafka_CreatePartitions(handle(), &asked, 1, options, queue);
  });
  std::size_t count = 0;
  const auto* const* results = rd_kafka_CreatePartitions_result_topics(answer.get(), &count);
  check_results(action, {results, count}, RD_KAFKA_RESP_ERR_INVALID_PARTITIONS);
  return await(topic, partitions);
}

std::string Cluster::ledger_entry(const std::string& topic) {
  char* const id = rd_kafka_clusterid(handle(), static_cast<int>(patience.count()));
  const std::string cluster(text_or_empty(id));
  rd_kafka_mem_free(handle(), id);
  return fmt::format("topic {} {}", cluster, topic);
}

void Cluster::remove(const std::string& topic) {
  const std::string action = "delete the topic " + topic;
  const Owned<rd_kafka_DeleteTopic_t> order(rd_kafka_DeleteTopic_new(topic.c_str()));
  const auto answer = ask(action, [&](const rd_kafka_AdminOptions_t* options, rd_kafka_queue_t* queue) {
    rd_kafka_DeleteTopic_t* asked = order.get();
    rd_kafka_DeleteTopics(handle(), &asked, 1, options, queue);
  });
  std::size_t count = 0;
  const auto* const* results = rd_kafka_DeleteTopics_result_topics(answer.get(), &count);
  check_results(action, {results, count}, RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART);
}

bool Cluster::remove_offsets(const std::string& group, std::span<const Partition> partitions) {
  const std::string action = "delete offsets of the group " + group;
  const Owned<rd_kafka_DeleteConsumerGroupOffsets_t> order(
      rd_kafka_DeleteConsumerGroupOffsets_new(group.c_str(), make_list(partitions).get()));
  const auto answer = await_answer([&](const rd_kafka_AdminOptions_t* options, rd_kafka_queue_t* queue) {
    rd_kafka_DeleteConsumerGroupOffsets_t* asked = order.get();
    rd_kafka_DeleteConsumerGroupOffsets(handle(), &asked, 1, options, queue);
  });
  int code = rd_kafka_event_error(answer.get());
  if (std::size_t count = 0; code == 0) {
    const auto* const* results = rd_kafka_DeleteConsumerGroupOffsets_result_groups(answer.get(), &count);
    code = first_error({results, count});
  }
  if (code == RD_KAFKA_RESP_ERR_NON_EMPTY_GROUP || code == RD_KAFKA_RESP_ERR_GROUP_SUBSCRIBED_TO_TOPIC) return false;
  if (code != RD_KAFKA_RESP_ERR_GROUP_ID_NOT_FOUND) check(action, code);
  return true;
}

bool Cluster::set_offsets(const std::string& group, std::span<const Offset> offsets) {
  const Owned<rd_kafka_AlterConsumerGroupOffsets_t> order(
      rd_kafka_AlterConsumerGroupOffsets_new(group.c_str(), make_list(offsets).get()));
  const auto answer = await_answer([&](const rd_kafka_AdminOptions_t* options, rd_kafka_queue_t* queue) {
    rd_kafka_AlterConsumerGroupOffsets_t* asked = order.get();
    rd_kafka_AlterConsumerGroupOffsets(handle(), &asked, 1, options, queue);
  });
  int code = rd_kafka_event_error(answer.get());
  if (std::size_t count = 0; code == 0) {
    const auto* const* results = rd_kafka_AlterConsumerGroupOffsets_result_groups(answer.get(), &count);
    code = first_error({results, count});
  }
  if (code == RD_KAFKA_RESP_ERR_UNKNOWN_MEMBER_ID || code == RD_KAFKA_RESP_ERR_REBALANCE_IN_PROGRESS) return false;
  check("set offsets of the group " + group, code);
  return true;
}

bool Cluster::has_members(const std::string& group) {
  const std::string action = "describe the group " + group;
  const auto answer = ask(action, [&](const rd_kafka_AdminOptions_t* options, rd_kafka_queue_t* queue) {
    const char* asked = group.c_str();
    rd_kafka_DescribeConsumerGroups(handle(), &asked, 1, options, queue);
  });
  std::size_t count = 0;
  const auto* const* results = rd_kafka_DescribeConsumerGroups_result_groups(answer.get(), &count);
  if (count != 1) fail(action, RD_KAFKA_RESP_ERR__BAD_MSG);
  const rd_kafka_error_t* const error = rd_kafka_ConsumerGroupDescription_error(results[0]);
  const int code = error != nullptr ? rd_kafka_error_code(error) : RD_KAFKA_RESP_ERR_NO_ERROR;
  if (code != RD_KAFKA_RESP_ERR_GROUP_ID_NOT_FOUND) check(action, code);
  // To an older librdkafka, brokers describe a group of Kafka 4's consumer protocol as dead. They do list it.
  if (code != 0 || rd_kafka_ConsumerGroupDescription_state(results[0]) == RD_KAFKA_CONSUMER_GROUP_STATE_DEAD)
    return is_listed_as_active(group);
  return rd_kafka_ConsumerGroupDescription_member_count(results[0]) > 0;
}

bool Cluster::is_listed_as_active(const std::string& group) {
  const auto answer = ask("list the groups", [&](const rd_kafka_AdminOptions_t* options, rd_kafka_queue_t* queue) {
    rd_kafka_ListConsumerGroups(handle(), options, queue);
  });
  std::size_t count = 0;
  const auto* const* listed = rd_kafka_ListConsumerGroups_result_valid(answer.get(), &count);
  return std::ranges::any_of(std::span(listed, count), [&](const rd_kafka_ConsumerGroupListing_t* entry) {
    const rd_kafka_consumer_group_state_t state = rd_kafka_ConsumerGroupListing_state(entry);
    return rd_kafka_ConsumerGroupListing_group_id(entry) == group && state != RD_KAFKA_CONSUMER_GROUP_STATE_EMPTY &&
           state != RD_KAFKA_CONSUMER_GROUP_STATE_DEAD;
  });
}

std::int32_t Cluster::await(const std::string& topic, std::int32_t at_least) {
  std::int32_t partitions = 0;
  persist("find the topic " + topic, [&] {
    partitions = topics()[topic].partitions;
    return partitions >= at_least ? RD_KAFKA_RESP_ERR_NO_ERROR : RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART;
  });
  ends(partitions_of(topic, partitions));
  return partitions;
}

}  // namespace detoast::kafka
