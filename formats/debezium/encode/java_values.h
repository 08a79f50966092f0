// Numbers and bytes, as Debezium's JSON has them.
#pragma once

#include <string>
#include <string_view>

#include "formats/debezium/value_modes.h"

namespace detoast {

/// A finite number, as Java prints it.
void append_java_double(std::string& out, double value);
/// Appends, as a base64 string, the shortest two's complement form of an integer. Throws if `digits` are not that.
void append_unscaled(std::string& out, bool negative, const std::string& digits);
/// The other way round, from the bytes themselves: a sign, digits and, with a scale, a point.
std::string scaled_digits(std::string_view unscaled, std::size_t scale);
void append_binary(std::string& out, std::string_view bytes, BinaryMode mode);

}  // namespace detoast
