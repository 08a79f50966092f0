#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "formats/debezium/config/debezium_config.h"
#include "processor/model/event.h"

namespace detoast {

/// How much of a column's values a topic shows, so that a lookup or a repair shows no more.
class ShownPart {
 public:
  /// By the connector's settings, if there are any. `table` is "schema.table". `is_string` is true of text, varchar and
  /// char, and `max_length` is their declared length or zero.
  ShownPart(const DebeziumConfig* connector, const std::string& table, const std::string& column, bool is_string,
            std::size_t max_length);
  static ShownPart nothing();

  bool operator==(const ShownPart&) const = default;

  /// Adds what a cell's schema and marker show.
  void limit_by(const Cell& cell);

  bool shows_all() const { return !shows_nothing_ && !hash_ && length_ == 0; }
  bool shows_nothing() const { return shows_nothing_; }

  /// What the topic would have for a value that Debezium sends as this text, or as these bytes. Nothing if it cannot be
  /// told.
  std::optional<std::string> shown_text(std::string_view text) const;
  std::optional<std::string> shown_bytes(std::string_view bytes) const;

 private:
  bool shows_nothing_ = false;
  std::optional<ColumnMask> hash_;
  /// In characters or bytes; zero for no limit.
  std::uint32_t length_ = 0;
};

}  // namespace detoast
