#pragma once

#include <charconv>
#include <string_view>

namespace detoast {

/// Reads JSON that is valid and has no whitespace, for a caller who knows what comes next. Each step returns false if
/// something else does.
class JsonCursor {
 public:
  explicit JsonCursor(std::string_view json) : rest_(json) {}

  bool is_done() const { return rest_.empty(); }
  bool is_at(char c) const { return rest_.starts_with(c); }

  bool skip(std::string_view prefix) {
    if (!rest_.starts_with(prefix)) return false;
    rest_.remove_prefix(prefix.size());
    return true;
  }

  template <class Number>
  bool number(Number& value) {
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
    return error == std::errc{};
  }

  /// NaN and the infinities are strings.
  template <class Float>
  bool floating(Float& value) {
    const bool is_quoted = skip("\"");
    return number(value) && (!is_quoted || skip("\""));
  }

  /// Gives what stands between its quotes.
  bool string(std::string_view& inside) {
    if (!skip("\"")) return false;
    std::size_t end = 0;
    while (end < rest_.size() && rest_[end] != '"') end += rest_[end] == '\\' ? 2 : 1;
    inside = rest_.substr(0, end);
    rest_.remove_prefix(inside.size());
    return skip("\"");
  }

 private:
  std::string_view rest_;
};

}  // namespace detoast
