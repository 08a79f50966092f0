#pragma once

#include <array>
#include <string>
#include <string_view>

#include "processor/model/event.h"

namespace detoast {

inline constexpr std::string_view default_placeholder = "__debezium_unavailable_value";

/// The forms that Debezium's `unavailable.value.placeholder` takes in JSON, by the type of the column.
class Markers {
 public:
  /// The placeholder is text, or "hex:" and bytes. Throws ErrorKind::usage if it is empty, too long or bad hex.
  explicit Markers(std::string_view placeholder = default_placeholder);

  /// The placeholder's bytes, and the text that they decode to.
  const std::string& bytes() const { return bytes_; }
  const std::string& text() const { return text_; }
  /// The UUID that stands for it in arrays of UUIDs.
  const std::string& uuid() const { return uuid_; }

  const std::string& json(MarkerForm form) const { return forms_[static_cast<std::size_t>(form)]; }
  /// The form that a valid JSON value spells, whatever its whitespace and escapes.
  MarkerForm match(std::string_view json) const;

 private:
  std::string bytes_;
  std::string text_;
  std::string uuid_;
  std::array<std::string, static_cast<std::size_t>(MarkerForm::uuid_array) + 1> forms_;
  std::size_t min_bytes_ = 0;
  std::size_t max_bytes_ = 0;
};

}  // namespace detoast
