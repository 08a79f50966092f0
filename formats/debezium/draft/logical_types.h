// The schemas that Debezium's connectors share.
#pragma once

#include "formats/connect/connect_schema.h"
#include "formats/debezium/value_modes.h"
#include "processor/model/column_type.h"

namespace detoast {

ConnectSchema field_schema(ConnectSchema::Kind kind, const char* name, bool is_optional = false);
ConnectSchema map_schema(ConnectSchema::Kind key, ConnectSchema::Kind value, bool has_null_values);

/// One of Debezium's own types, whose `name` follows "io.debezium.".
ConnectSchema debezium_schema(ConnectSchema::Kind kind, std::string_view name);
ConnectSchema struct_schema(std::string_view name, const char* doc, std::vector<ConnectSchema> fields);
ConnectSchema enum_schema(std::string_view labels);
/// A precision of zero is left out.
ConnectSchema fixed_decimal_schema(int scale, int precision);
/// A negative length stands for any.
ConnectSchema bits_schema(std::int32_t length);
/// For a line, a point, a circle or, under any other name, a shape in well-known binary.
ConnectSchema geometry_schema(std::string_view name);
ConnectSchema vector_schema(bool is_half);

enum class TimeUnit : std::uint8_t { millis, micros, nanos };

/// What a time of day or a timestamp without a zone is counted in. A negative precision is the highest.
TimeUnit time_unit(ColumnType::Kind type, int precision, TimeMode mode);
/// For those two and for a date.
ConnectSchema temporal_schema(ColumnType::Kind type, int precision, TimeMode mode);

/// It rounds down.
inline __int128 in_unit(__int128 micros, TimeUnit unit) {
  if (unit == TimeUnit::millis) return micros / 1000 - (micros % 1000 < 0 ? 1 : 0);
  return unit == TimeUnit::nanos ? micros * 1000 : micros;
}

}  // namespace detoast
