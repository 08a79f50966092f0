#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace detoast::postgres {

/// Reads a value as Postgres prints it. Text of another form throws ErrorKind::failed, with no part of it.
class TextCursor {
 public:
  explicit TextCursor(std::string_view text) : rest_(text) {}

  bool empty() const { return rest_.empty(); }
  char peek() const { return rest_.empty() ? '\0' : rest_.front(); }
  /// Takes `prefix` if it comes next.
  bool skip(std::string_view prefix);
  void expect(std::string_view prefix);
  /// Takes everything before the first of these characters, or before the end.
  std::string_view until(std::string_view stops);
  /// At least one digit, and at most eighteen.
  std::int64_t digits();
  /// An optional point and the digits after it, in millionths.
  std::int64_t fraction_us();
  /// Replaces `out` with a double-quoted string, in which a backslash protects the next character.
  void quoted(std::string& out);

  [[noreturn]] static void fail();

 private:
  std::string_view rest_;
};

/// True if the text is not empty, and has no other characters.
inline bool has_only(std::string_view text, std::string_view characters) {
  return !text.empty() && text.find_first_not_of(characters) == std::string_view::npos;
}

/// The elements of a one-dimensional array without NULLs.
std::vector<std::string> parse_text_array(std::string_view text);

}  // namespace detoast::postgres
