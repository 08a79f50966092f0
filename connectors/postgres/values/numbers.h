#pragma once

// Numbers: from Postgres's text to Debezium's default JSON, and back for keys.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace detoast::postgres {

/// The modifier of numeric(19,2), which holds any amount of money.
inline constexpr std::int32_t money_modifier = (19 << 16) + 2 + 4;

inline bool is_not_finite(std::string_view text) { return text == "NaN" || text.ends_with("Infinity"); }

/// As Java prints it; NaN and the infinities as strings.
void append_floating(std::string& out, std::string_view text);
/// The unscaled value in base64, with the scale beside it unless the type's `modifier` fixes one. NaN and the
/// infinities, which Debezium turns into null, stay strings.
void append_numeric(std::string& out, std::string_view text, std::int32_t modifier);
/// A numeric as the nearest double.
void append_rounded(std::string& out, std::string_view text);
/// A numeric as a string, with Debezium's names for what is not finite.
void append_decimal_string(std::string& out, std::string_view text, std::int32_t modifier);
/// The digits of a finite number, with as many decimals as the column has.
void append_scaled_digits(std::string& out, std::string_view text, std::int32_t modifier);
/// A boolean for a length of one, otherwise the number that the bits spell, little-endian, in base64.
void append_bits(std::string& out, std::string_view text, std::int32_t modifier);

/// An amount of money as a numeric's text.
std::string money_text(std::string_view text);
/// The text of the number whose unscaled value is these big-endian two's complement bytes.
std::string numeric_text(std::string_view unscaled, std::int64_t scale);

}  // namespace detoast::postgres
