#include "formats/debezium/draft/logical_types.h"

#include <limits>

namespace detoast {

using Is = ConnectSchema::Kind;

ConnectSchema field_schema(Is kind, const char* name, bool is_optional) {
  return ConnectSchema{kind}.as(name, is_optional);
}

ConnectSchema struct_schema(std::string_view name, const char* doc, std::vector<ConnectSchema> fields) {
  ConnectSchema schema = debezium_schema(Is::structure, name);
  schema.doc = doc;
  schema.parts = std::move(fields);
  return schema;
}

ConnectSchema debezium_schema(Is kind, std::string_view name) { return {kind, "io.debezium." + std::string(name), 1}; }

ConnectSchema enum_schema(std::string_view labels) {
  ConnectSchema schema = debezium_schema(Is::string, "data.Enum");
  schema.parameters.emplace_back("allowed", labels);
  return schema;
}

ConnectSchema fixed_decimal_schema(int scale, int precision) {
  ConnectSchema schema{Is::bytes, connect_decimal, 1};
  schema.parameters.emplace_back("scale", std::to_string(scale));
  if (precision != 0) schema.parameters.emplace_back("connect.decimal.precision", std::to_string(precision));
  return schema;
}

ConnectSchema bits_schema(std::int32_t length) {
  if (length == 1) return {Is::boolean};
  ConnectSchema schema = debezium_schema(Is::bytes, "data.Bits");
  schema.parameters.emplace_back("length", std::to_string(length < 0 ? std::numeric_limits<int>::max() : length));
  return schema;
}

ConnectSchema map_schema(Is key, Is value, bool has_null_values) {
  return {.kind = Is::map, .parts = {{key}, {.kind = value, .is_optional = has_null_values}}};
}

ConnectSchema geometry_schema(std::string_view name) {
  const auto number = [](const char* field_name) { return field_schema(Is::float64, field_name); };
  if (name == "line")
    return struct_schema("data.geometry.Line", "Geometry (LINE)", {number("a"), number("b"), number("c")});
  if (name == "point") {
    return struct_schema(
        "data.geometry.Point", "Geometry (POINT)",
        {number("x"), number("y"), field_schema(Is::bytes, "wkb", true), field_schema(Is::int32, "srid", true)});
  }
  if (name == "circle") {
    return struct_schema("data.geometry.Circle", "Geometry (CIRCLE)",
                         {geometry_schema("point").as("center", false), number("radius")});
  }
  const ConnectSchema extensions = map_schema(Is::string, Is::string, false).as("extensions", true);
  ConnectSchema schema =
      struct_schema("data.geometry.Geometry", "Geometry",
                    {field_schema(Is::bytes, "wkb"), field_schema(Is::int32, "srid", true), extensions});
  schema.version = 2;
  return schema;
}

ConnectSchema vector_schema(bool is_half) {
  ConnectSchema schema = debezium_schema(Is::array, is_half ? "data.FloatVector" : "data.DoubleVector");
  schema.parts.push_back({is_half ? Is::float32 : Is::float64});
  return schema;
}

TimeUnit time_unit(ColumnType::Kind type, int precision, TimeMode mode) {
  if (mode == TimeMode::connect) return TimeUnit::millis;
  if (mode == TimeMode::nanos) return TimeUnit::nanos;
  const bool is_adaptive =
      mode == TimeMode::adaptive || (mode == TimeMode::adaptive_micros && type != ColumnType::Kind::time);
  return is_adaptive && precision >= 0 && precision <= 3 ? TimeUnit::millis : TimeUnit::micros;
}

ConnectSchema temporal_schema(ColumnType::Kind type, int precision, TimeMode mode) {
  using Kind = ColumnType::Kind;
  const std::string name = type == Kind::date ? "Date" : type == Kind::time ? "Time" : "Timestamp";
  if (mode == TimeMode::iso_string) return debezium_schema(Is::string, "time.Iso" + name);
  const TimeUnit unit = type == Kind::date ? TimeUnit::millis : time_unit(type, precision, mode);
  if (unit != TimeUnit::millis)
    return debezium_schema(Is::int64, (unit == TimeUnit::micros ? "time.Micro" : "time.Nano") + name);
  const Is kind = type == Kind::timestamp ? Is::int64 : Is::int32;
  return mode == TimeMode::connect ? ConnectSchema{kind, "org.apache.kafka.connect.data." + name, 1}
                                   : debezium_schema(kind, "time." + name);
}

}  // namespace detoast
