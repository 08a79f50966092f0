#pragma once

#include <string>
#include <string_view>

namespace detoast::sql {

/// A Postgres string literal that means the same under either setting of standard_conforming_strings.
inline std::string postgres_literal(std::string_view text) {
  std::string quoted = text.find('\\') == std::string_view::npos ? "'" : "E'";
  for (const char c : text) quoted.append(c == '\'' || c == '\\' ? 2 : 1, c);
  return quoted + '\'';
}

/// The text in dollar quotes, with a tag that it does not hold.
inline std::string dollar_quoted(const std::string& text) {
  std::string tag = "$guard$";
  while (text.find(tag) != std::string::npos) tag.insert(1, "_");
  return tag + text + tag;
}

}  // namespace detoast::sql
