#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <vector>

namespace detoast::kafka {

struct Partition {
  std::string topic;
  std::int32_t number = 0;

  auto operator<=>(const Partition&) const = default;
};

inline std::string to_string(const Partition& partition) {
  return partition.topic + " partition " + std::to_string(partition.number);
}

inline std::vector<Partition> partitions_of(const std::string& topic, std::int32_t count) {
  std::vector<Partition> partitions;
  partitions.reserve(static_cast<std::size_t>(count));
  for (std::int32_t number = 0; number < count; ++number) partitions.push_back({topic, number});
  return partitions;
}

/// A place in a partition: the offset of the next record to read, with the text that a group commits beside it.
struct Offset {
  Partition partition;
  /// Negative if the group has committed none.
  std::int64_t next = -1;
  std::string metadata;
};

}  // namespace detoast::kafka
