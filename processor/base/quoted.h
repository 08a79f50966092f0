#pragma once

#include <string>
#include <string_view>

namespace detoast {

/// The text between two of `mark`, with each one inside it doubled, as SQL quotes names and texts.
inline std::string in_quotes(std::string_view text, char mark) {
  std::string quoted(1, mark);
  for (const char c : text) quoted.append(c == mark ? 2 : 1, c);
  return quoted + mark;
}

/// A name as standard SQL quotes it.
inline std::string in_double_quotes(std::string_view name) { return in_quotes(name, '"'); }

}  // namespace detoast
