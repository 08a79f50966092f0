#pragma once

// Numbers: from Postgres's text to Debezium's default JSON, and back for keys.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace detoast::postgres {

/// As Java prints it; NaN and the infinities as strings.
void append_floating(std::string& out, std::string_view text);
/// The unscaled value in base64, with the scale beside it unless the type's `modifier` fixes one. NaN and the
/// infinities, which Debezium turns into null, stay strings.
void append_numeric(std::string& out, std::string_view text, std::int32_t modifier);
void append_money(std::string& out, std::string_view text);
/// A boolean for a length of one, otherwise the number that the bits spell, little-endian, in base64.
void append_bits(std::string& out, std::string_view text, std::int32_t modifier);

/// The scale that a numeric's modifier fixes, if any.
std::optional<int> fixed_scale(std::int32_t modifier);
/// The text of the number whose unscaled value is these big-endian two's complement bytes.
std::string numeric_text(std::string_view unscaled, std::int64_t scale);

}  // namespace detoast::postgres
