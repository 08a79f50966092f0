#include "connectors/kafka/client/cluster.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "connectors/kafka/client/handles.h"
#include "connectors/kafka/client/remedies.h"
#include "connectors/kafka/client/tokens.h"
#include "processor/base/codes.h"
#include "processor/base/log.h"
#include "processor/base/server_watch.h"
#include "processor/base/task.h"

namespace detoast::kafka {
namespace {

// The most topics in one request.
constexpr std::size_t topics_at_once = 200;

int read_metadata(rd_kafka_t* client, bool all_topics, int timeout_ms, Owned<const rd_kafka_metadata_t>& metadata) {
  const rd_kafka_metadata_t* answer = nullptr;
  const int code = rd_kafka_metadata(client, all_topics ? 1 : 0, nullptr, &answer, timeout_ms);
  metadata.reset(answer);
  return code;
}

std::string_view text_or_empty(const char* text) { return text != nullptr ? text : ""; }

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
  try {
    if (inbox().tokens != nullptr) inbox().tokens->get();
  } catch (const Error& error) {
    throw error.reworded(strict && error.kind() == ErrorKind::usage ? ErrorKind::usage : ErrorKind::transient,
                         error.cause(), error.fix());
  }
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
    throw Error(
        refused && strict ? ErrorKind::usage : ErrorKind::transient,
        fmt::format("cannot connect to Kafka: {}", last == 0 ? "no answer from " + title() : inbox().last_error),
        connection_fix(last == 0 ? RD_KAFKA_RESP_ERR__TIMED_OUT : last, access().properties))
        .coded(refused                                             ? codes::login_refused
               : last == 0 || last == RD_KAFKA_RESP_ERR__TIMED_OUT ? codes::server_silent
                                                                   : nullptr);
  }
}

void Cluster::keep_in_touch() {
  if (std::chrono::steady_clock::now() - heard_at_ < ServerWatch::timeout() / 2) return;
  Owned<const rd_kafka_metadata_t> metadata;
  persist("get a sign of life", [&] { return read_metadata(handle(), false, 4 * slice_ms, metadata); });
  heard_at_ = std::chrono::steady_clock::now();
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

std::vector<TopicSettings> Cluster::settings(const std::vector<std::string>& topics) {
  std::vector<TopicSettings> all(topics.size());
  for (std::size_t i = 0; i < topics.size(); i += topics_at_once) {
    const std::size_t count = std::min(topics_at_once, topics.size() - i);
    read_settings(std::span(topics).subspan(i, count), std::span(all).subspan(i, count));
  }
  return all;
}

void Cluster::read_settings(std::span<const std::string> topics, std::span<TopicSettings> settings) {
  const auto action = [](const std::string& topic) { return "read the settings of " + topic; };
  std::vector<Owned<rd_kafka_ConfigResource_t>> owned;
  std::vector<rd_kafka_ConfigResource_t*> asked;
  for (const std::string& topic : topics)
    asked.push_back(owned.emplace_back(rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic.c_str())).get());
  persist(action(topics.front()), [&] {
    const auto answer =
        ask(action(topics.front()), [&](const rd_kafka_AdminOptions_t* options, rd_kafka_queue_t* queue) {
          rd_kafka_DescribeConfigs(handle(), asked.data(), asked.size(), options, queue);
        });
    std::size_t count = 0;
    const auto* const* results = rd_kafka_DescribeConfigs_result_resources(answer.get(), &count);
    if (count != topics.size()) return static_cast<int>(RD_KAFKA_RESP_ERR__BAD_MSG);
    for (std::size_t i = 0; i < topics.size(); ++i) {
      const int code = rd_kafka_ConfigResource_error(results[i]);
      if (remedy_for(code)) fail(action(topics[i]), code);
      if (code != 0) return code;
      const auto* const* entries = rd_kafka_ConfigResource_configs(results[i], &count);
      for (const rd_kafka_ConfigEntry_t* entry : std::span(entries, count)) {
        const char* const value = rd_kafka_ConfigEntry_value(entry);
        if (value == nullptr) continue;
        settings[i].all[rd_kafka_ConfigEntry_name(entry)] = value;
        if (rd_kafka_ConfigEntry_source(entry) == RD_KAFKA_CONFIG_SOURCE_DYNAMIC_TOPIC_CONFIG)
          settings[i].own[rd_kafka_ConfigEntry_name(entry)] = value;
      }
    }
    return 0;
  });
}

void Cluster::check_results(std::string_view action, std::span<const rd_kafka_topic_result_t* const> results,
                            int done_already) const {
  for (const rd_kafka_topic_result_t* result : results) {
    const int code = rd_kafka_topic_result_error(result);
    if (code != 0 && code != done_already)
      fail(action, code, text_or_empty(rd_kafka_topic_result_error_string(result)));
  }
}

std::vector<std::optional<Refusal>> Cluster::create(std::span<const NewTopic> topics, bool only_validates) {
  std::vector<std::optional<Refusal>> answers(topics.size());
  Task task({TaskState::Kind::setup, "the topics"});
  for (std::size_t i = 0; i < topics.size(); i += topics_at_once) {
    task.set(i, topics.size());
    const std::size_t count = std::min(topics_at_once, topics.size() - i);
    order_topics(topics.subspan(i, count), only_validates, std::span(answers).subspan(i, count));
  }
  return answers;
}

void Cluster::order_topics(std::span<const NewTopic> topics, bool only_validates,
                           std::span<std::optional<Refusal>> answers) {
  const auto action = [](const NewTopic& topic) { return "create the topic " + topic.name; };
  std::vector<Owned<rd_kafka_NewTopic_t>> owned;
  std::vector<rd_kafka_NewTopic_t*> orders;
  for (const NewTopic& topic : topics) {
    if (!only_validates && access().record_creation && topic.name.starts_with(internal_prefix))
      access().record_creation(ledger_entry(topic.name));
    owned.emplace_back(
        rd_kafka_NewTopic_new(topic.name.c_str(), topic.shape.partitions, topic.shape.replicas, nullptr, 0));
    if (!owned.back()) fail(action(topic), RD_KAFKA_RESP_ERR_INVALID_PARTITIONS);
    orders.push_back(owned.back().get());
    for (const auto& [name, value] : topic.settings)
      rd_kafka_NewTopic_set_config(orders.back(), name.c_str(), value.c_str());
  }
  const auto answer = ask(action(topics.front()), [&](rd_kafka_AdminOptions_t* options, rd_kafka_queue_t* queue) {
    rd_kafka_AdminOptions_set_validate_only(options, only_validates ? 1 : 0, nullptr, 0);
    rd_kafka_CreateTopics(handle(), orders.data(), orders.size(), options, queue);
  });
  std::size_t count = 0;
  const auto* const* results = rd_kafka_CreateTopics_result_topics(answer.get(), &count);
  if (count != topics.size()) fail(action(topics.front()), RD_KAFKA_RESP_ERR__BAD_MSG);
  for (std::size_t i = 0; i < count; ++i) {
    const int code = rd_kafka_topic_result_error(results[i]);
    if (code == 0 && !only_validates) log::info("created the topic " + topics[i].name);
    if (code == 0 || code == RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS) continue;
    try {
      fail(action(topics[i]), code, text_or_empty(rd_kafka_topic_result_error_string(results[i])));
    } catch (const Error& error) {
      answers[i] = {error, code == RD_KAFKA_RESP_ERR_POLICY_VIOLATION || code == RD_KAFKA_RESP_ERR_INVALID_CONFIG};
    }
  }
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
  return await({topic}, partitions).at(topic).partitions;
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

std::map<std::string, TopicShape> Cluster::await(const std::vector<std::string>& topics, std::int32_t min_partitions) {
  std::map<std::string, TopicShape> shapes;
  for (const std::string& topic : topics) {
    persist("find the topic " + topic, [&] {
      if (shapes[topic].partitions < min_partitions) shapes = this->topics();
      return shapes[topic].partitions >= min_partitions ? RD_KAFKA_RESP_ERR_NO_ERROR
                                                        : RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART;
    });
  }
  for (std::size_t i = 0; i < topics.size(); i += topics_at_once) {
    std::vector<Partition> partitions;
    for (const std::string& topic : std::span(topics).subspan(i, std::min(topics_at_once, topics.size() - i)))
      std::ranges::move(partitions_of(topic, shapes[topic].partitions), std::back_inserter(partitions));
    ends(partitions);
  }
  return shapes;
}

}  // namespace detoast::kafka
