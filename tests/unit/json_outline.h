#pragma once

#include <fmt/core.h>

#include <string>

#include "detoast/error.h"
#include "formats/json/json_index.h"

namespace detoast {

inline std::string outline(JsonValue value, const char* start, Arena& arena) {
  std::string text =
      fmt::format("{} at {}+{} (", static_cast<int>(value.type()), value.raw().data() - start, value.raw().size());
  for (const JsonValue member : value) {
    if (value.is(JsonType::object))
      text += fmt::format("{} at {}: ", member.name(arena), member.raw_member().data() - start);
    text += outline(member, start, arena);
  }
  return text + ") ";
}

/// All that the index says of a text, or its error.
inline std::string outline(JsonIndex& index, std::string_view text) {
  Arena arena;
  const std::string_view padded = arena.copy(text);
  try {
    return outline(index.parse(padded), padded.data(), arena);
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace detoast
