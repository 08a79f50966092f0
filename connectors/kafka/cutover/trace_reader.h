#pragma once

#include <functional>
#include <string>

#include "connectors/kafka/client/consumer.h"
#include "connectors/kafka/cutover/trace.h"
#include "formats/json/json_index.h"

namespace detoast::kafka {

/// Reads stretches of partitions as traces. It needs neither the marker nor a schema registry.
class TraceReader {
 public:
  TraceReader(Consumer& consumer, const StopFlag& stop) : consumer_(consumer), stop_(stop) {}

  /// Hands the committed records in [from, to) to `visit`, until that returns false. The partition must have both
  /// offsets, and no transaction open before `to`.
  void read(const Partition& partition, std::int64_t from, std::int64_t to,
            const std::function<bool(const Trace&)>& visit);
  bool has_records(const Partition& partition, std::int64_t from, std::int64_t to);
  /// No record before this offset has such a timestamp or a later one. Nothing if none has.
  std::optional<std::int64_t> first_since(const Partition& partition, std::int64_t timestamp_ms) {
    return consumer_.first_since(partition, timestamp_ms);
  }

 private:
  Trace trace_of(const Message& message);
  /// Adds what says which change it is to `hashed_`. Returns true if that is a stamp.
  bool add_value(std::string_view value);

  Consumer& consumer_;
  const StopFlag& stop_;
  JsonIndex index_;
  std::string padded_;
  std::string hashed_;
};

}  // namespace detoast::kafka
