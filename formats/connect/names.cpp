#include "formats/connect/names.h"

#include <fmt/core.h>

#include "formats/connect/java_chars.h"

namespace detoast {
namespace {

std::string java_escapes(std::uint32_t code) {
  if (code <= 0xFFFF) return fmt::format("_u{:04x}", code);
  const auto [high, low] = surrogates_of(code);
  return fmt::format("_u{:04x}_u{:04x}", high, low);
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
