#pragma once

#include <cstdint>

namespace detoast {

/// Debezium's `decimal.handling.mode` and `binary.handling.mode`.
enum class DecimalMode : std::uint8_t { precise, floating, string };
enum class BinaryMode : std::uint8_t { bytes, base64, base64_url, hex };

struct ValueModes {
  DecimalMode decimal = DecimalMode::precise;
  BinaryMode binary = BinaryMode::bytes;
  /// Values must fit their type's schema. One that does not throws ErrorKind::input, which says what kind it is.
  bool has_schemas = false;
};

}  // namespace detoast
