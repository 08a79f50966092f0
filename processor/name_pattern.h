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

/// The name of a table or a column as an option gives it. A * stands for any text. It matches as it is written, and as
/// SQL reads it: in lower case outside double quotes.
class NamePattern {
 public:
  explicit NamePattern(std::string_view text);

  /// Without its quotes.
  const std::string& text() const { return written_; }
  bool has_wildcard() const { return written_.find('*') != std::string::npos; }

  bool matches(std::string_view name) const;
  /// True if it matches a dotted suffix of the label: "orders" and "public.*" both name "shop.public.orders".
  bool names_table(std::string_view label) const;
  /// The indexes of the names that it matches as it is written or, if there are none, as SQL reads it.
  std::vector<std::size_t> select(const std::vector<std::string_view>& names) const;

  bool operator==(const NamePattern&) const = default;

 private:
  std::string raw_;
  std::string written_;
  std::string folded_;
};

inline bool names_table(std::string_view name, std::string_view label) { return NamePattern(name).names_table(label); }

/// For `state forget`, where too much costs misses, and too little wrong values. So case and quotes do not count. An
/// empty name stands for all tables.
bool may_name_table(std::string_view name, std::string_view label);

}  // namespace detoast
