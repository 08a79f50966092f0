#include "connectors/kafka/client/handles.h"

#include <algorithm>

namespace detoast::kafka {

void Destroy::operator()(rd_kafka_conf_t* handle) const { rd_kafka_conf_destroy(handle); }
void Destroy::operator()(rd_kafka_consumer_group_metadata_t* handle) const {
  rd_kafka_consumer_group_metadata_destroy(handle);
}
void Destroy::operator()(rd_kafka_error_t* handle) const { rd_kafka_error_destroy(handle); }
void Destroy::operator()(rd_kafka_headers_t* handle) const { rd_kafka_headers_destroy(handle); }
void Destroy::operator()(rd_kafka_message_t* handle) const { rd_kafka_message_destroy(handle); }
void Destroy::operator()(const rd_kafka_metadata_t* handle) const { rd_kafka_metadata_destroy(handle); }
void Destroy::operator()(rd_kafka_event_t* handle) const { rd_kafka_event_destroy(handle); }
void Destroy::operator()(rd_kafka_queue_t* handle) const { rd_kafka_queue_destroy(handle); }
void Destroy::operator()(rd_kafka_topic_t* handle) const { rd_kafka_topic_destroy(handle); }
void Destroy::operator()(rd_kafka_topic_partition_list_t* handle) const {
  rd_kafka_topic_partition_list_destroy(handle);
}
void Destroy::operator()(rd_kafka_AdminOptions_t* handle) const { rd_kafka_AdminOptions_destroy(handle); }
void Destroy::operator()(rd_kafka_AlterConsumerGroupOffsets_t* handle) const {
  rd_kafka_AlterConsumerGroupOffsets_destroy(handle);
}
void Destroy::operator()(rd_kafka_ConfigResource_t* handle) const { rd_kafka_ConfigResource_destroy(handle); }
void Destroy::operator()(rd_kafka_DeleteConsumerGroupOffsets_t* handle) const {
  rd_kafka_DeleteConsumerGroupOffsets_destroy(handle);
}
void Destroy::operator()(rd_kafka_DeleteTopic_t* handle) const { rd_kafka_DeleteTopic_destroy(handle); }
void Destroy::operator()(rd_kafka_NewPartitions_t* handle) const { rd_kafka_NewPartitions_destroy(handle); }
void Destroy::operator()(rd_kafka_NewTopic_t* handle) const { rd_kafka_NewTopic_destroy(handle); }

PartitionList make_list(std::span<const Partition> partitions, std::int64_t offset) {
  PartitionList list(rd_kafka_topic_partition_list_new(static_cast<int>(partitions.size())));
  for (const Partition& partition : partitions) {
    rd_kafka_topic_partition_list_add(list.get(), partition.topic.c_str(), partition.number)->offset = offset;
  }
  return list;
}

PartitionList make_list(std::span<const Offset> offsets) {
  PartitionList list(rd_kafka_topic_partition_list_new(static_cast<int>(offsets.size())));
  for (const auto& [partition, next, metadata] : offsets) {
    auto* entry = rd_kafka_topic_partition_list_add(list.get(), partition.topic.c_str(), partition.number);
    entry->offset = next;
    if (metadata.empty()) continue;
    // The list frees it.
    entry->metadata = rd_kafka_mem_calloc(nullptr, 1, metadata.size() + 1);
    entry->metadata_size = metadata.copy(static_cast<char*>(entry->metadata), metadata.size());
  }
  return list;
}

}  // namespace detoast::kafka
