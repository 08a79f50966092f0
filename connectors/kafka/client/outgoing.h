#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "connectors/kafka/client/headers.h"

namespace detoast::kafka {

/// The record limit of the topics that detoast creates. Default consumers can read that much.
inline constexpr std::size_t max_record_bytes = std::size_t{64} << 20U;

/// A topic, as far as writing to it goes.
struct Destination {
  std::string topic;
  std::int32_t partitions = 0;
  std::size_t max_bytes = 0;
  /// True if it is compacted, and so refuses a record without a key.
  bool needs_key = false;
  /// False for records that are compressed already.
  bool compress = true;
};

struct Outgoing {
  std::size_t value_bytes() const;
  /// At most what it takes in a batch of its own. Throws ErrorKind::input if the topic would refuse it.
  std::size_t checked_size(const Destination& destination) const;

  /// -1 leaves it to the key, as Java's producer does.
  std::int32_t partition = -1;
  std::optional<std::string_view> key;
  /// The value is these one after the other; null if there is none.
  std::span<const std::string_view> value;
  /// Taken once the record is accepted.
  Headers* headers = nullptr;
  /// Zero for the current time.
  std::int64_t timestamp_ms = 0;
};

}  // namespace detoast::kafka
