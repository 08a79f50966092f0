#include "connectors/postgres/values/topic_types.h"

#include <algorithm>
#include <climits>
#include <map>

#include "formats/debezium/config/debezium_config.h"

namespace detoast::postgres {
namespace {

using Form = ConnectSchema::Kind;
using TypeKind = Type::Kind;

// An amount of money comes without one.
constexpr int default_precision = 38;

Type built_in(TypeKind kind, const char* name, int bits = 0) {
  Type type{.kind = kind, .bits = bits, .name = name, .schema = "pg_catalog", .operator_schema = "pg_catalog"};
  set_modifier(type, -1);
  return type;
}

Type from_extension(TypeKind kind, const char* name, int bits = 0) {
  return {.kind = kind, .bits = bits, .name = name, .schema = "public", .operator_schema = "public"};
}

std::string_view last_word(std::string_view name) { return name.substr(name.rfind('.') + 1); }

Type plain_type(Form form) {
  static const std::map<Form, Type> types{{Form::boolean, built_in(TypeKind::boolean, "bool")},
                                          {Form::int8, built_in(TypeKind::integer, "int2", 16)},
                                          {Form::int16, built_in(TypeKind::integer, "int2", 16)},
                                          {Form::int32, built_in(TypeKind::integer, "int4", 32)},
                                          {Form::int64, built_in(TypeKind::integer, "int8", 64)},
                                          {Form::float32, built_in(TypeKind::floating, "float4", 32)},
                                          {Form::float64, built_in(TypeKind::floating, "float8", 64)},
                                          {Form::bytes, built_in(TypeKind::bytea, "bytea")},
                                          {Form::array, built_in(TypeKind::array, "")},
                                          {Form::map, from_extension(TypeKind::hstore, "hstore")}};
  return types.contains(form) ? types.at(form) : built_in(TypeKind::text, "text");
}

Type decimal_type(const ConnectSchema& schema) {
  Type type = built_in(TypeKind::numeric, "numeric");
  const int precision = std::clamp(schema.number("connect.decimal.precision").value_or(default_precision), 1, 1000);
  const int scale = std::clamp(schema.number("scale").value_or(0), -1000, 1000);
  set_modifier(type, (precision << 16) + (scale & 0x7FF) + 4);
  return type;
}

Type type_of(const ConnectSchema& schema) {
  const auto times = [](std::initializer_list<std::pair<const char*, TypeKind>> kinds, auto& types) {
    for (const auto& [name, kind] : kinds) {
      const char* const own = kind == TypeKind::date ? "date" : kind == TypeKind::time ? "time" : "timestamp";
      for (const std::string unit : {"", "Micro", "Nano", "Iso"}) types.emplace(unit + name, built_in(kind, own));
    }
  };
  static const auto named = [&] {
    std::map<std::string, Type, std::less<>> types{{"VariableScaleDecimal", built_in(TypeKind::numeric, "numeric")},
                                                   {"ZonedTime", built_in(TypeKind::timetz, "timetz")},
                                                   {"ZonedTimestamp", built_in(TypeKind::timestamptz, "timestamptz")},
                                                   {"MicroDuration", built_in(TypeKind::interval, "interval")},
                                                   {"Interval", built_in(TypeKind::interval, "interval")},
                                                   {"Uuid", built_in(TypeKind::uuid, "uuid")},
                                                   {"Json", built_in(TypeKind::text, "json")},
                                                   {"Xml", built_in(TypeKind::text, "xml")},
                                                   {"Tsvector", built_in(TypeKind::text, "tsvector")},
                                                   {"Point", built_in(TypeKind::geometry, "point")},
                                                   {"Line", built_in(TypeKind::geometry, "line")},
                                                   {"Circle", built_in(TypeKind::geometry, "circle")},
                                                   {"Geometry", {.kind = TypeKind::geometry}},
                                                   {"Geography", {.kind = TypeKind::geometry}},
                                                   {"SparseDoubleVector", from_extension(TypeKind::other, "sparsevec")},
                                                   {"DoubleVector", from_extension(TypeKind::vector, "vector", 32)},
                                                   {"FloatVector", from_extension(TypeKind::vector, "halfvec", 16)}};
    times({{"Date", TypeKind::date}, {"Time", TypeKind::time}, {"Timestamp", TypeKind::timestamp}}, types);
    return types;
  }();
  if (schema.name == connect_decimal) return decimal_type(schema);
  const std::string_view name = last_word(schema.name);
  if (name == "Bits") {
    const int length = schema.number("length").value_or(INT_MAX);
    Type type = built_in(TypeKind::bits, length == INT_MAX ? "varbit" : "bit");
    if (length != INT_MAX) set_modifier(type, length);
    return type;
  }
  const auto found = named.find(name);
  return found == named.end() ? plain_type(schema.kind) : found->second;
}

/// True if Debezium writes a column of the type `other` with this schema too.
bool can_mean(const ConnectSchema& schema, const Type& plain, const Type& other) {
  const bool is_decimal = other.kind == TypeKind::numeric || other.kind == TypeKind::money;
  switch (plain.kind) {
    case TypeKind::text:
      if (!schema.name.empty())
        return other.kind == TypeKind::hstore || (other.name == "jsonb" && plain.name == "json");
      return is_decimal || other.kind == TypeKind::bytea || other.kind == TypeKind::other;
    case TypeKind::boolean:
    case TypeKind::bits:
      return other.kind == TypeKind::bits && (other.name == "varbit" || plain.kind == TypeKind::boolean);
    case TypeKind::numeric:
      return other.kind == TypeKind::money && plain.scale == other.scale;
    case TypeKind::floating:
      return is_decimal && plain.bits == 64;
    case TypeKind::bytea:
      return other.kind == TypeKind::other || (other.element && other.element->kind == TypeKind::other);
    default:
      return false;
  }
}

bool is_temporal(const Type& type) { return type.kind >= TypeKind::time && type.kind <= TypeKind::timestamptz; }

}  // namespace

TopicType::TopicType(const ColumnHints& hints) {
  const Type* const assumed = hints.source != nullptr ? hints.source : hints.sink;
  const DebeziumConfig* const connector = hints.connector;
  if (connector != nullptr) {
    binary = connector->binary_mode == "hex" ? BinaryMode::hex : BinaryMode::base64;
    is_decimal_in_base64 = connector->decimal_mode == "precise";
  }
  if (const ConnectSchema* const schema = hints.schema) {
    type = type_of(*schema);
    is_vague = type.kind == TypeKind::text || type.kind == TypeKind::geometry || is_temporal(type);
    if (schema->kind == Form::bytes) binary = BinaryMode::base64;
    is_decimal_in_base64 = schema->kind == Form::bytes;
    const std::string_view name = last_word(schema->name);
    unit = name.starts_with("Nano") ? TimeUnit::nanos : name.starts_with("Micro") ? TimeUnit::micros : TimeUnit::millis;
    if (assumed != nullptr && can_mean(*schema, type, *assumed)) {
      is_text_in_bytes = type.kind == TypeKind::bytea;
      type = is_text_in_bytes ? built_in(TypeKind::text, "text") : *assumed;
      is_vague = true;
    }
  } else {
    type = *assumed;
    is_vague = hints.source == nullptr;
    const std::string mode = connector != nullptr ? connector->time_mode : "adaptive";
    const bool is_by_precision = mode == "adaptive" || (mode.starts_with("adaptive") && type.kind != TypeKind::time);
    is_unit_guessed = is_by_precision && (hints.source == nullptr || connector == nullptr);
    if (mode == "connect" || (is_by_precision && type.scale.value_or(6) <= 3)) unit = TimeUnit::millis;
    if (mode == "nanoseconds") unit = TimeUnit::nanos;
  }
  if (hints.sink != nullptr && (hints.sink->kind == type.kind || (is_temporal(type) && is_temporal(*hints.sink))))
    max_scale = hints.sink->scale;
}

}  // namespace detoast::postgres
