#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace detoast {

struct Event;

/// What the parts around the stage need to know about the cells of a Debezium event that is not JSON.
class ValueCodec {
 public:
  virtual ~ValueCodec() = default;

  /// A cell's bytes as JsonConverter would have written the value, and back. Nothing if it does not fit.
  virtual std::optional<std::string> to_json(std::size_t cell, std::string_view bytes) const = 0;
  virtual std::optional<std::string> from_json(std::size_t cell, std::string_view json) const = 0;
  /// Appends the pieces of the event's `record`, with the values that were filled in. Some may lie in `scratch`.
  virtual void splice(std::string_view record, const Event& event, std::vector<std::string_view>& pieces,
                      std::string& scratch) const = 0;
};

}  // namespace detoast
