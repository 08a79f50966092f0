#include "formats/connect/names.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

namespace detoast {
namespace {

std::uint32_t take_character(std::string_view& text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  const auto ones = static_cast<std::size_t>(std::countl_one(lead));
  const std::size_t size = std::clamp<std::size_t>(ones, 1, text.size());
  std::uint32_t code = lead & (0x7FU >> ones);
  for (const char byte : text.substr(1, size - 1)) code = code << 6U | (static_cast<unsigned char>(byte) & 0x3FU);
  text.remove_prefix(size);
  return code;
}

/// Java has two characters for one above U+FFFF.
std::string java_escapes(std::uint32_t code) {
  if (code <= 0xFFFF) return fmt::format("_u{:04x}", code);
  return fmt::format("_u{:04x}_u{:04x}", 0xD7C0 + (code >> 10U), 0xDC00 + (code & 0x3FFU));
}

std::string adjusted(std::string_view text, NameMode mode, bool is_dotted) {
  if (mode == NameMode::none) return std::string(text);
  std::string name;
  while (!text.empty()) {
    const std::uint32_t code = take_character(text);
    const bool is_allowed = code < 0x80 && (std::isalnum(static_cast<int>(code)) != 0 || (is_dotted && code == '.'));
    const bool is_leading_digit = code >= '0' && code <= '9' && (name.empty() || name.ends_with('.'));
    if (mode == NameMode::avro_unicode && (!is_allowed || is_leading_digit)) {
      name += java_escapes(code);
      continue;
    }
    if (is_leading_digit) name += '_';
    name += is_allowed ? static_cast<char>(code) : '_';
  }
  return name;
}

}  // namespace

std::string schema_name(std::string_view text, NameMode mode) { return adjusted(text, mode, true); }

std::string field_name(std::string_view text, NameMode mode) { return adjusted(text, mode, false); }

}  // namespace detoast
