#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "formats/json/json_index.h"

namespace detoast {

/// What is left of an indexed object once its members' scalars are taken out. The events of one table share that, so
/// most need no parser: the bytes between the scalars are compared, and only the scalars are checked.
class JsonSkeleton {
 public:
  /// The nodes of `text`, as JsonIndex would make them; null unless it is valid and has this skeleton. They live until
  /// the next call. The text must be padded as for JsonIndex.
  const JsonNode* match(std::string_view text);
  /// Call it with the nodes of a text that did not match. It takes their skeleton, but ever more rarely for as long as
  /// that does not pay.
  void offer(std::span<const JsonNode> nodes);

 private:
  /// A run of fixed bytes, and the scalar that follows it. The last run has none.
  struct Run {
    std::uint32_t size = 0;
    std::uint32_t node = 0;
    /// How far before the scalar its name starts.
    std::uint32_t name_distance = 0;
    /// In the text that is being matched.
    const char* start = nullptr;
  };

  struct Place {
    std::uint32_t run = 0;
    std::uint32_t offset = 0;
  };

  struct Container {
    std::uint32_t node = 0;
    Place name, begin, end;
  };

  void learn(std::span<const JsonNode> nodes);
  Place place_of(const char* byte) const;

  std::string fixed_;
  std::vector<Run> runs_;
  std::vector<Container> containers_;
  std::vector<JsonNode> nodes_;
  std::size_t matches_ = 0;
  std::size_t offers_to_skip_ = 0;
  std::size_t last_skip_ = 0;
};

}  // namespace detoast
