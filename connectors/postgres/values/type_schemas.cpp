#include "connectors/postgres/values/type_schemas.h"

#include <map>

#include "connectors/postgres/values/numbers.h"
#include "formats/debezium/draft/logical_types.h"

namespace detoast::postgres {
namespace {

using Is = ConnectSchema::Kind;
using Kind = Type::Kind;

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
    return struct_schema("data.VariableScaleDecimal", "Variable scaled decimal",
                         {field_schema(Is::int32, "scale"), field_schema(Is::bytes, "value")});
  }
  return fixed_decimal_schema(*scale, type.kind == Kind::numeric ? (type.modifier - 4) >> 16 : 0);
}

ConnectSchema extension_schema(std::string_view name) {
  if (name == "sparsevec") {
    return struct_schema(
        "data.SparseDoubleVector", "Sparse double vector",
        {field_schema(Is::int16, "dimensions"), map_schema(Is::int16, Is::float64, false).as("vector", false)});
  }
  ConnectSchema schema = geometry_schema(name);
  if (name == "geometry") return schema;
  return struct_schema("data.geometry.Geography", "Geography", {schema.parts[0], schema.parts[1]});
}

ConnectSchema array_schema(const Type& element, const ValueModes& modes) {
  ConnectSchema schema{Is::array};
  schema.parts.push_back(schema_of(element, modes));
  schema.parts[0].is_optional = !element.labels;
  return schema;
}

}  // namespace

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
      return temporal_schema(type.kind, type.modifier, modes.time);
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
