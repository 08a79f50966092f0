#pragma once

#include <chrono>
#include <string>

#include "connectors/kafka/client/properties.h"
#include "connectors/kafka/relay/topic_names.h"
#include "connectors/kit/record_creation.h"
#include "formats/debezium/decode/json_decoder.h"
#include "formats/registry/registry.h"

namespace detoast::kafka {

struct RelayOptions {
  /// The user's settings, with bootstrap.servers.
  Properties properties;
  TopicNames names;
  DecoderOptions decoder;
  /// Null if there is none.
  registry::Registry* schemas = nullptr;
  /// How much later than a key change's create its delete may reach Kafka.
  std::chrono::milliseconds grace{};
  /// How long the state of a partition that has moved away is kept, in case it comes back.
  std::chrono::milliseconds release_after{};
  bool accept_gap = false;
  bool exit_at_end = false;
  /// How much a consumer may fetch ahead. Waiting partitions hold about as much again.
  std::size_t queue_bytes = 0;
  /// How much output may be on its way.
  std::size_t output_queue_bytes = 0;
  RecordCreation record_creation;
  /// Told of each input topic when it is found.
  std::function<void(const std::string&)> found_input = [](const std::string&) {};
};

}  // namespace detoast::kafka
