#pragma once

// Smart pointers for librdkafka's handles, without its header.

#include <memory>

struct rd_kafka_s;
struct rd_kafka_conf_s;
struct rd_kafka_consumer_group_metadata_s;
struct rd_kafka_error_s;
struct rd_kafka_headers_s;
struct rd_kafka_message_s;
struct rd_kafka_metadata;
struct rd_kafka_op_s;
struct rd_kafka_queue_s;
struct rd_kafka_topic_s;
struct rd_kafka_topic_partition_list_s;
struct rd_kafka_AdminOptions_s;
struct rd_kafka_AlterConsumerGroupOffsets_s;
struct rd_kafka_ConfigResource_s;
struct rd_kafka_DeleteConsumerGroupOffsets_s;
struct rd_kafka_DeleteTopic_s;
struct rd_kafka_NewPartitions_s;
struct rd_kafka_NewTopic_s;

namespace detoast::kafka {

struct Destroy {
  void operator()(rd_kafka_conf_s* handle) const;
  void operator()(rd_kafka_consumer_group_metadata_s* handle) const;
  void operator()(rd_kafka_error_s* handle) const;
  void operator()(rd_kafka_headers_s* handle) const;
  void operator()(rd_kafka_message_s* handle) const;
  void operator()(const struct rd_kafka_metadata* handle) const;
  void operator()(rd_kafka_op_s* handle) const;
  void operator()(rd_kafka_queue_s* handle) const;
  void operator()(rd_kafka_topic_s* handle) const;
  void operator()(rd_kafka_topic_partition_list_s* handle) const;
  void operator()(rd_kafka_AdminOptions_s* handle) const;
  void operator()(rd_kafka_AlterConsumerGroupOffsets_s* handle) const;
  void operator()(rd_kafka_ConfigResource_s* handle) const;
  void operator()(rd_kafka_DeleteConsumerGroupOffsets_s* handle) const;
  void operator()(rd_kafka_DeleteTopic_s* handle) const;
  void operator()(rd_kafka_NewPartitions_s* handle) const;
  void operator()(rd_kafka_NewTopic_s* handle) const;
};

template <class Handle>
using Owned = std::unique_ptr<Handle, Destroy>;

}  // namespace detoast::kafka
