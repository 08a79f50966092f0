#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "connectors/kafka/client/headers.h"

namespace detoast::kafka {

struct PartitionQueue;

/// A record that has been accepted, with a copy of its bytes.
struct QueuedRecord {
  struct Free {
    void operator()(char* memory) const;
  };

  PartitionQueue* queue = nullptr;
  /// From librdkafka's allocator: the value, and then the key.
  std::unique_ptr<char, Free> bytes;
  std::optional<std::string_view> key, value;
  Headers headers;
  std::int64_t timestamp_ms = 0;
  /// At least what it takes in a batch, and about what it takes in memory.
  std::size_t size_bytes = 0;
};

/// The records on their way to one partition. Only the producer's thread uses it, but for `end` and `turn`.
struct PartitionQueue {
  rd_kafka_topic_s* topic = nullptr;
  std::int32_t partition = 0;
  /// The largest batch that it is sent, unless that is a single record.
  std::size_t batch_bytes = 0;

  /// The caller's: the last transaction that has had a record for it; zero before the first.
  std::uint32_t turn = 0;

  std::vector<QueuedRecord> waiting;
  std::size_t waiting_bytes = 0;
  /// Of the one batch that librdkafka has. The bytes count until all of it is delivered.
  std::size_t undelivered_records = 0;
  std::size_t batch_in_flight_bytes = 0;
  /// The offset after the last record that was delivered; zero before the first.
  std::atomic<std::int64_t> end = 0;
};

}  // namespace detoast::kafka
