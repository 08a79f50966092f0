#include "formats/debezium/config/shown_part.h"

#include <algorithm>

namespace detoast {

ShownPart::ShownPart(const DebeziumConfig* connector, const std::string& table, const std::string& column,
                     bool is_string, std::size_t max_length) {
  if (connector == nullptr) return;
  const std::vector<ColumnMask> masks = connector->masks_of(table, column);
  shows_nothing_ = !connector->sends(table, column) || masks.size() > 1;
  if (shows_nothing_ || masks.empty()) return;
  // Debezium hashes only strings and leaves the others in the clear, which its user cannot have meant.
  if (masks[0].is_hash() && is_string) {
    hash_ = masks[0];
    length_ = static_cast<std::uint32_t>(max_length);
  } else {
    length_ = masks[0].length;
    shows_nothing_ = masks[0].kind != ColumnMask::Kind::truncate || length_ == 0;
  }
}

ShownPart ShownPart::nothing() {
  ShownPart shown(nullptr, {}, {}, false, 0);
  shown.shows_nothing_ = true;
  return shown;
}

void ShownPart::limit_by(const Cell& cell) {
  shows_nothing_ |= hash_ ? cell.masking != Masking::hashed : cell.masking != Masking::none;
  if (cell.truncated_to > 0) length_ = length_ == 0 ? cell.truncated_to : std::min(length_, cell.truncated_to);
}

std::optional<std::string> ShownPart::shown_text(std::string_view text) const {
  const std::optional<std::string> whole = hash_ ? hash_->hashed(text) : std::string(text);
  if (shows_nothing_ || !whole) return std::nullopt;
  return length_ == 0 ? whole : std::optional<std::string>(first_java_chars(*whole, length_));
}

std::optional<std::string> ShownPart::shown_bytes(std::string_view bytes) const {
  if (shows_nothing_ || hash_) return std::nullopt;
  return std::string(length_ == 0 ? bytes : bytes.substr(0, length_));
}

}  // namespace detoast
