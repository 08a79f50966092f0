#pragma once

// librdkafka's own header, and what the sources that call it share. Headers do not include this one.

#include <librdkafka/rdkafka.h>

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "connectors/kafka/client/owned.h"
#include "connectors/kafka/client/partition.h"

namespace detoast::kafka {

class Tokens;

using PartitionList = Owned<rd_kafka_topic_partition_list_t>;

PartitionList make_list(std::span<const Partition> partitions, std::int64_t offset = RD_KAFKA_OFFSET_INVALID);
PartitionList make_list(std::span<const Offset> offsets);

inline std::span<rd_kafka_topic_partition_t> entries(const rd_kafka_topic_partition_list_t& list) {
  return {list.elems, static_cast<std::size_t>(list.cnt)};
}

/// What a client's callbacks leave for it. They run while it is polled, on the thread that polls.
struct Inbox {
  rd_kafka_resp_err_t last_code = RD_KAFKA_RESP_ERR_NO_ERROR;
  std::string last_error;
  std::uint64_t error_count = 0;
  /// The longest time that a broker's quota has lately held the client back.
  int throttle_ms = 0;
  /// Null unless detoast gets the tokens for the login. librdkafka's own thread reads it.
  Tokens* tokens = nullptr;

  rd_kafka_resp_err_t delivery_code = RD_KAFKA_RESP_ERR_NO_ERROR;
  std::string undelivered_to;
  /// False once the places that deliveries are reported to may be gone.
  bool tracks_deliveries = true;

  /// The last record that was consumed.
  struct {
    const rd_kafka_topic_t* topic = nullptr;
    std::int32_t partition = 0;
    std::int64_t offset = 0;
    bool follows_marker = false;
  } consumed;

  std::optional<rd_kafka_resp_err_t> rebalance;
  std::vector<Partition> assignment;
};

}  // namespace detoast::kafka
