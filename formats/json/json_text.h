#pragma once

// JSON strings, numbers and whitespace, at the level of bytes.

#include <fmt/format.h>

#include <cmath>
#include <string>
#include <string_view>

namespace detoast {

inline bool is_json_space(char c) { return c == ' ' || c == '\t' || c == '\n' || c == '\r'; }
std::string_view trim_json_space(std::string_view text);
inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_json_number(std::string_view text);

template <class Integer>
void append_number(std::string& out, Integer value) {
  const fmt::format_int digits(value);
  out.append(digits.data(), digits.size());
}

/// NaN and the infinities become strings.
template <class Float>
void append_json_number(std::string& out, Float value) {
  if (std::isfinite(value)) return void(fmt::format_to(std::back_inserter(out), "{}", value));
  out += std::isnan(value) ? R"("NaN")" : value > 0 ? R"("Infinity")" : R"("-Infinity")";
}

/// Appends the inside of a JSON string that holds `text`.
void append_escaped(std::string& out, std::string_view text);
void append_json_string(std::string& out, std::string_view text);
std::string json_string(std::string_view text);

/// True if every backslash in the inside of a JSON string starts a valid escape.
bool has_valid_escapes(std::string_view inside);
/// Decodes the valid inside of a JSON string into `out`, which must have room for `inside.size()` bytes. Returns the
/// decoded size.
std::size_t unescape(std::string_view inside, char* out);
std::string unescaped(std::string_view inside);
/// How many bytes of the valid inside of a JSON string decode to its first `decoded_size` bytes.
std::size_t escaped_size(std::string_view inside, std::size_t decoded_size);

/// Appends valid JSON without whitespace and with one spelling of each string, so that equal values compare equal.
void append_canonical(std::string& out, std::string_view json);

}  // namespace detoast
