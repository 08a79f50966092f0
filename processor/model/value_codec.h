#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace detoast {

/// What the parts around the stage need to know about the cells of a Debezium event that is not JSON.
class ValueCodec {
 public:
  virtual ~ValueCodec() = default;

  /// A cell's bytes as JsonConverter would have written the value, and back. Nothing if it does not fit.
  virtual std::optional<std::string> to_json(std::size_t cell, std::string_view bytes) const = 0;
  virtual std::optional<std::string> from_json(std::size_t cell, std::string_view json) const = 0;
  /// What must stand before a value that takes the place of the cell's null.
  virtual std::string_view instead_of_null(std::size_t cell) const = 0;
};

}  // namespace detoast
