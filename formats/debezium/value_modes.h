#pragma once

#include <cstdint>

namespace detoast {

/// Debezium's `decimal.handling.mode` and `binary.handling.mode`.
enum class DecimalMode : std::uint8_t { precise, floating, string };
enum class BinaryMode : std::uint8_t { bytes, base64, base64_url, hex };

/// Its `time.precision.mode`. In `adaptive_micros`, times of day are in microseconds whatever their precision.
enum class TimeMode : std::uint8_t { adaptive, adaptive_micros, connect, iso_string, micros, nanos };
/// What becomes of a column whose type Debezium has no mapping for. It has the last two itself.
enum class UnknownTypes : std::uint8_t { text, left_out, bytes };

/// How MySQL's BIGINT UNSIGNED goes out. The first two are Connect's int64. A value above 2^63 does not fit that, and
/// is negative in the second, which is Debezium's default.
enum class UnsignedMode : std::uint8_t { checked, wrapped, precise };

struct ValueModes {
  DecimalMode decimal = DecimalMode::precise;
  BinaryMode binary = BinaryMode::bytes;
  /// Values must fit their type's schema. One that does not throws ErrorKind::input, which says what kind it is.
  bool has_schemas = false;
  /// JsonConverter's decimal.format=NUMERIC.
  bool decimal_is_number = false;
  TimeMode time = TimeMode::adaptive;
  bool interval_is_string = false;
  bool hstore_is_map = false;
  /// PostGIS's values and sparse vectors are Debezium's structs, and not their text.
  bool has_extension_structs = false;
  UnknownTypes unknown = UnknownTypes::text;
  UnsignedMode unsigned_bigint = UnsignedMode::checked;
};

}  // namespace detoast
