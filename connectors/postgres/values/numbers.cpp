#include "connectors/postgres/values/numbers.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "connectors/postgres/client/text_cursor.h"
#include "connectors/postgres/client/types.h"
#include "formats/debezium/encode/java_values.h"
#include "formats/json/json_text.h"
#include "processor/base/bytes.h"

namespace detoast::postgres {

void append_floating(std::string& out, std::string_view text) {
  if (is_not_finite(text)) return append_json_string(out, text);
  // Postgres prints the shortest digits that identify the value, also for a real, so a double keeps them.
  double value = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), value).ec != std::errc{}) TextCursor::fail();
  append_java_double(out, value);
}

void append_numeric(std::string& out, std::string_view text, std::int32_t modifier) {
  if (is_not_finite(text)) return append_json_string(out, text);
  TextCursor cursor(text);
  const bool negative = cursor.skip("-");
  std::string digits(cursor.until("."));
  cursor.skip(".");
  std::string_view fraction = cursor.until({});
  if (const std::optional<int> scale = fixed_scale(modifier)) {
    const auto size = static_cast<std::size_t>(std::max(static_cast<int>(digits.size()) + *scale, 0));
    digits.append(fraction).resize(size, '0');
    return append_unscaled(out, negative, digits);
  }
  while (fraction.ends_with('0')) fraction.remove_suffix(1);
  out += fmt::format(R"({{"scale":{},"value":)", fraction.size());
  append_unscaled(out, negative, digits.append(fraction));
  out += '}';
}

// In the C locale the form is -$1,234.50.
std::string money_text(std::string_view text) {
  std::string amount(text);
  std::erase_if(amount, [](char c) { return c == '$' || c == ','; });
  return amount;
}

void append_rounded(std::string& out, std::string_view text) {
  double value = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), value).ec != std::errc::result_out_of_range) {
    return append_floating(out, text);
  }
  const std::string sign = text.starts_with('-') ? "-" : "";
  append_floating(out, sign + (text.substr(sign.size()).starts_with("0.") ? "0" : "Infinity"));
}

void append_decimal_string(std::string& out, std::string_view text, std::int32_t modifier) {
  if (is_not_finite(text)) {
    return append_json_string(out, text == "NaN" ? "NAN" : text[0] == '-' ? "NEGATIVE_INFINITY" : "POSITIVE_INFINITY");
  }
  append_scaled_digits(out += '"', text, modifier);
  out += '"';
}

// A column's default does not have the column's scale yet.
void append_scaled_digits(std::string& out, std::string_view text, std::int32_t modifier) {
  const std::size_t start = out.size();
  out += text;
  if (const int scale = fixed_scale(modifier).value_or(0); scale > 0) {
    if (text.find('.') == std::string_view::npos) out += '.';
    out.resize(out.find('.', start) + 1 + static_cast<std::size_t>(scale), '0');
  }
}

void append_bits(std::string& out, std::string_view text, std::int32_t modifier) {
  if (modifier == 1 && !text.empty()) {
    out += text == "1" ? "true" : "false";
    return;
  }
  text.remove_prefix(std::min(text.find('1'), text.size()));
  std::string bytes((text.size() + 7) / 8, '\0');
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[text.size() - 1 - i] == '1') bytes[i / 8] = static_cast<char>(bytes[i / 8] | 1 << (i % 8));
  }
  append_base64(out += '"', bytes);
  out += '"';
}

std::string numeric_text(std::string_view unscaled, std::int64_t scale) {
  return fmt::format("{}e{}", scaled_digits(unscaled, 0), -scale);
}

}  // namespace detoast::postgres
