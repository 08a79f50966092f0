// The part of Cluster that is about consumer groups.

#include <algorithm>

#include "connectors/kafka/client/cluster.h"
#include "connectors/kafka/client/handles.h"

namespace detoast::kafka {
namespace {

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

}  // namespace detoast::kafka
