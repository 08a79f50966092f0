#include "connectors/postgres/values/type_schemas.h"

#include <limits>
#include <map>

#include "connectors/postgres/values/numbers.h"
#include "connectors/postgres/values/temporal.h"

namespace detoast::postgres {
namespace {

using Is = ConnectSchema::Kind;
using Kind = Type::Kind;

ConnectSchema field(Is kind, const char* name, bool is_optional = false) {
  return ConnectSchema{kind}.as(name, is_optional);
}

ConnectSchema structure(std::string_view name, const char* doc, std::vector<ConnectSchema> fields) {
  ConnectSchema schema = debezium_schema(Is::structure, name);
  schema.doc = doc;
  schema.parts = std::move(fields);
  return schema;
}

ConnectSchema text_schema(const Type& type) {
  static const std::map<std::string_view, std::string_view> names{{"json", "data.Json"},
                                                                  {"jsonb", "data.Json"},
                                                                  {"ltree", "data.Ltree"},
                                                                  {"tsvector", "data.Tsvector"},
                                                                  {"xml", "data.Xml"}};
  if (type.labels) return enum_schema(*type.labels);
  const auto found = names.find(type.name);
  return found == names.end() ? ConnectSchema{Is::string} : debezium_schema(Is::string, found->second);
}

ConnectSchema decimal_schema(const Type& type, DecimalMode mode) {
  if (mode != DecimalMode::precise) return {mode == DecimalMode::string ? Is::string : Is::float64};
  const std::optional<int> scale = fixed_scale(type.kind == Kind::money ? money_modifier : type.modifier);
  if (!scale) {
    return structure("data.VariableScaleDecimal", "Variable scaled decimal",
                     {field(Is::int32, "scale"), field(Is::bytes, "value")});
  }
  ConnectSchema schema{Is::bytes, connect_decimal, 1};
  schema.parameters.emplace_back("scale", std::to_string(*scale));
  if (type.kind == Kind::numeric) {
    schema.parameters.emplace_back("connect.decimal.precision", std::to_string((type.modifier - 4) >> 16));
  }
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
  const auto number = [](const char* field_name) { return field(Is::float64, field_name); };
  if (name == "line")
    return structure("data.geometry.Line", "Geometry (LINE)", {number("a"), number("b"), number("c")});
  if (name == "point") {
    return structure("data.geometry.Point", "Geometry (POINT)",
                     {number("x"), number("y"), field(Is::bytes, "wkb", true), field(Is::int32, "srid", true)});
  }
  if (name == "circle") {
    return structure("data.geometry.Circle", "Geometry (CIRCLE)",
                     {geometry_schema("point").as("center", false), number("radius")});
  }
  const ConnectSchema extensions = map_schema(Is::string, Is::string, false).as("extensions", true);
  ConnectSchema schema = structure("data.geometry.Geometry", "Geometry",
                                   {field(Is::bytes, "wkb"), field(Is::int32, "srid", true), extensions});
  schema.version = 2;
  return schema;
}

ConnectSchema vector_schema(bool is_half) {
  ConnectSchema schema = debezium_schema(Is::array, is_half ? "data.FloatVector" : "data.DoubleVector");
  schema.parts.push_back({is_half ? Is::float32 : Is::float64});
  return schema;
}

ConnectSchema extension_schema(std::string_view name) {
  if (name == "sparsevec") {
    return structure("data.SparseDoubleVector", "Sparse double vector",
                     {field(Is::int16, "dimensions"), map_schema(Is::int16, Is::float64, false).as("vector", false)});
  }
  ConnectSchema schema = geometry_schema(name);
  if (name == "geometry") return schema;
  return structure("data.geometry.Geography", "Geography", {schema.parts[0], schema.parts[1]});
}

ConnectSchema temporal_schema(const Type& type, TimeMode mode) {
  const std::string name = type.kind == Kind::date ? "Date" : type.kind == Kind::time ? "Time" : "Timestamp";
  if (mode == TimeMode::iso_string) return debezium_schema(Is::string, "time.Iso" + name);
  const TimeUnit unit = type.kind == Kind::date ? TimeUnit::millis : time_unit(type, mode);
  if (unit != TimeUnit::millis)
    return debezium_schema(Is::int64, (unit == TimeUnit::micros ? "time.Micro" : "time.Nano") + name);
  const Is kind = type.kind == Kind::timestamp ? Is::int64 : Is::int32;
  return mode == TimeMode::connect ? ConnectSchema{kind, "org.apache.kafka.connect.data." + name, 1}
                                   : debezium_schema(kind, "time." + name);
}

ConnectSchema array_schema(const Type& element, const ValueModes& modes) {
  ConnectSchema schema{Is::array};
  schema.parts.push_back(schema_of(element, modes));
  schema.parts[0].is_optional = !element.labels;
  return schema;
}

}  // namespace

ConnectSchema debezium_schema(Is kind, std::string_view name) { return {kind, "io.debezium." + std::string(name), 1}; }

ConnectSchema enum_schema(std::string_view labels) {
  ConnectSchema schema = debezium_schema(Is::string, "data.Enum");
  schema.parameters.emplace_back("allowed", labels);
  return schema;
}

ConnectSchema schema_of(const Type& type, const ValueModes& modes) {
  ConnectSchema binary{modes.binary == BinaryMode::bytes ? Is::bytes : Is::string};
  if (modes.unknown == UnknownTypes::bytes && is_unknown(type)) return binary;
  if (is_extension_struct(type, modes)) return extension_schema(type.name);
  switch (type.kind) {
    case Kind::text:
      return text_schema(type);
    case Kind::boolean:
      return {Is::boolean};
    case Kind::integer:
      return {type.name == "int2" ? Is::int16 : type.name == "int4" ? Is::int32 : Is::int64};
    case Kind::floating:
      return {type.name == "float4" ? Is::float32 : Is::float64};
    case Kind::numeric:
    case Kind::money:
      return decimal_schema(type, modes.decimal);
    case Kind::bytea:
      return binary;
    case Kind::bits:
      return bits_schema(type.modifier);
    case Kind::date:
    case Kind::time:
    case Kind::timestamp:
      return temporal_schema(type, modes.time);
    case Kind::timetz:
      return debezium_schema(Is::string, "time.ZonedTime");
    case Kind::timestamptz:
      return debezium_schema(Is::string, "time.ZonedTimestamp");
    case Kind::interval:
      return modes.interval_is_string ? debezium_schema(Is::string, "time.Interval")
                                      : debezium_schema(Is::int64, "time.MicroDuration");
    case Kind::uuid:
      return debezium_schema(Is::string, "data.Uuid");
    case Kind::hstore:
      return modes.hstore_is_map ? map_schema(Is::string, Is::string, true) : debezium_schema(Is::string, "data.Json");
    case Kind::vector:
      return vector_schema(type.name == "halfvec");
    case Kind::geometry:
      return geometry_schema(type.name);
    case Kind::array:
      return array_schema(*type.element, modes);
    case Kind::other:
      break;
  }
  return {Is::string};
}

}  // namespace detoast::postgres
