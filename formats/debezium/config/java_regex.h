#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace detoast {

/// A regular expression of a connector's setting. It matches whole names.
class JavaRegex {
 public:
  static constexpr std::size_t max_bytes = 2000;

  /// Throws ErrorKind::usage, naming the setting, for syntax that only Java has, such as \p{Alpha}.
  JavaRegex(std::string_view setting, const std::string& pattern, bool ignores_case);

  bool matches(const std::string& name) const;
  /// Nothing if it does not match. `replacement` refers to groups as $1 or ${name}.
  std::optional<std::string> replace(const std::string& name, const std::string& replacement) const;

 private:
  struct Compiled;
  std::shared_ptr<const Compiled> compiled_;
};

/// The parts between the separators that no backslash escapes, without the spaces around them. None is empty.
std::vector<std::string> split_setting(std::string_view list, char separator = ',');

/// A list of tables or columns, such as table.include.list. Case does not count in those.
class RegexList {
 public:
  RegexList() = default;
  RegexList(std::string_view setting, std::string_view list);

  bool empty() const { return patterns_.empty(); }
  bool matches(const std::string& name) const;
  /// True if it spells out no character that a topic's or an Avro field's name would replace.
  bool is_plain() const { return is_plain_; }

 private:
  std::vector<JavaRegex> patterns_;
  bool is_plain_ = true;
};

}  // namespace detoast
