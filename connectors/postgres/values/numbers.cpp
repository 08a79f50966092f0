#include "connectors/postgres/values/numbers.h"

#include <fmt/core.h>
#include <openssl/bn.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <memory>

#include "connectors/postgres/client/text_cursor.h"
#include "connectors/postgres/client/types.h"
#include "formats/json/json_text.h"
#include "processor/base/bytes.h"

namespace detoast::postgres {
namespace {

using BigNumber = std::unique_ptr<BIGNUM, decltype(&BN_free)>;

void negate(std::string& bytes) {
  for (char& byte : bytes) byte = static_cast<char>(~byte);
  for (auto byte = bytes.rbegin(); byte != bytes.rend(); ++byte) {
    *byte = static_cast<char>(static_cast<unsigned char>(*byte) + 1);
    if (*byte != 0) break;
  }
}

bool is_negative(char byte) { return (static_cast<unsigned char>(byte) & 0x80U) != 0; }

/// Appends, as a base64 string, the shortest two's complement form of an integer.
void append_unscaled(std::string& out, bool negative, const std::string& digits) {
  BIGNUM* parsed = nullptr;
  const int taken = BN_dec2bn(&parsed, digits.empty() ? "0" : digits.c_str());
  const BigNumber number(parsed, BN_free);
  if (taken == 0 || (!digits.empty() && static_cast<std::size_t>(taken) != digits.size())) TextCursor::fail();
  std::string bytes(static_cast<std::size_t>(BN_num_bytes(number.get())) + 1, '\0');
  BN_bn2bin(number.get(), reinterpret_cast<unsigned char*>(bytes.data()) + 1);
  if (negative) negate(bytes);
  const bool sign_repeats = bytes.size() > 1 && is_negative(bytes[0]) == is_negative(bytes[1]);
  append_base64(out += '"', std::string_view(bytes).substr(sign_repeats ? 1 : 0));
  out += '"';
}

}  // namespace

void append_floating(std::string& out, std::string_view text) {
  if (is_not_finite(text)) return append_json_string(out, text);
  // Postgres prints the shortest digits that identify the value, also for a real, so a double keeps them.
  double value = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), value).ec != std::errc{}) TextCursor::fail();
  const bool is_plain = value == 0 || (std::abs(value) >= 1e-3 && std::abs(value) < 1e7);
  std::array<char, 48> buffer{};
  const std::string_view printed(buffer.data(),
                                 std::to_chars(buffer.data(), buffer.data() + buffer.size(), value,
                                               is_plain ? std::chars_format::fixed : std::chars_format::scientific)
                                     .ptr);
  TextCursor cursor(printed);
  const std::string_view mantissa = cursor.until("e");
  out.append(mantissa).append(mantissa.find('.') == std::string_view::npos ? ".0" : "");
  if (is_plain) return;
  out += cursor.skip("e+") ? "E" : "E-";
  cursor.skip("e-");
  out += std::to_string(cursor.digits());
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
  std::string bytes(unscaled);
  const bool negative = !bytes.empty() && is_negative(bytes[0]);
  if (negative) negate(bytes);
  const BigNumber number(
      BN_bin2bn(reinterpret_cast<const unsigned char*>(bytes.data()), static_cast<int>(bytes.size()), nullptr),
      BN_free);
  const std::unique_ptr<char, void (*)(char*)> digits(number ? BN_bn2dec(number.get()) : nullptr,
                                                      [](char* text) { OPENSSL_free(text); });
  if (!digits) throw std::bad_alloc();
  return fmt::format("{}{}e{}", negative ? "-" : "", digits.get(), -scale);
}

}  // namespace detoast::postgres
