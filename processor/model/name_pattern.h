#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace detoast {

/// Each * stands for any text.
bool fits_pattern(std::string_view pattern, std::string_view text);

/// A name without the spaces around it and without its double quotes, within which two stand for one.
std::string unquoted(std::string_view text);

/// The same in lower case outside the quotes, as SQL reads it.
std::string folded_name(std::string_view text);

/// The name of a column as an option gives it. A * stands for any text. It matches as it is written, and as
/// SQL reads it: in lower case outside double quotes.
class NamePattern {
 public:
  explicit NamePattern(std::string_view text);

  /// Without its quotes.
  const std::string& text() const { return written_; }
  bool has_wildcard() const { return written_.find('*') != std::string::npos; }

  bool matches(std::string_view name) const;
  /// The indexes of the names that it matches as it is written or, if there are none, as SQL reads it.
  std::vector<std::size_t> select(const std::vector<std::string_view>& names) const;

  bool operator==(const NamePattern&) const = default;

 private:
  std::string written_;
  std::string folded_;
};

}  // namespace detoast
