// The input is a record's value. The index must take what nlohmann/json takes, and no more, but for their limits.

#include <nlohmann/json.hpp>

#include <algorithm>

#include "formats/debezium/decode/broken_json.h"
#include "formats/debezium/decode/json_decoder.h"
#include "formats/json/json_text.h"
#include "tests/fuzz/fuzz.h"

namespace detoast {
namespace {

/// Nothing for a number that is too large for it, a lone surrogate, a byte order mark, a zero byte, or deep nesting.
std::optional<bool> is_valid_elsewhere(std::string_view text) {
  const auto opens = std::ranges::count_if(text, [](char c) { return c == '[' || c == '{'; });
  if (opens >= JsonIndex::max_depth || text.starts_with('\xEF') || text.find('\0') != std::string_view::npos)
    return std::nullopt;
  try {
    return !nlohmann::json::parse(text).is_discarded();
  } catch (const nlohmann::json::out_of_range&) {
    return std::nullopt;
  } catch (const nlohmann::json::parse_error& error) {
    return std::string_view(error.what()).find("surrogate") == std::string_view::npos ? std::optional(false)
                                                                                      : std::nullopt;
  }
}

}  // namespace

void fuzz(std::string_view input) {
  static JsonIndex index;
  Arena arena;
  const std::string_view text = arena.copy(input);
  JsonRecord record{{.topic = "topic"}};
  const bool is_valid = accepts([&] { record.value = index.parse(text); });
  require(is_valid_elsewhere(input).value_or(is_valid) == is_valid);
  JsonDecoder decoder({Markers(), ColumnRules("--key", {"id"}), ColumnRules("--null-is-unchanged", {"body"})});
  if (!is_valid) return void(columns_shown_unchanged(text, decoder.markers()));

  std::string canonical;
  append_canonical(canonical, record.value.raw());
  Event event;
  decoder.decode(record, arena, event);
  for (const Cell& cell : event.cells) {
    require(cell.presence != Presence::withheld ||
            (cell.marker.begin() >= text.begin() && cell.marker.end() <= text.end()));
  }
}

}  // namespace detoast
