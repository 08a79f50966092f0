#include "connectors/postgres/client/types.h"

namespace detoast::postgres {
namespace {

using Kind = Type::Kind;

Kind kind_by_name(std::string_view name, bool is_built_in) {
  static const std::map<std::string_view, Kind> built_in{{"bool", Kind::boolean},
                                                         {"int2", Kind::integer},
                                                         {"int4", Kind::integer},
                                                         {"int8", Kind::integer},
                                                         {"oid", Kind::integer},
                                                         {"float4", Kind::floating},
                                                         {"float8", Kind::floating},
                                                         {"numeric", Kind::numeric},
                                                         {"money", Kind::money},
                                                         {"bytea", Kind::bytea},
                                                         {"bit", Kind::bits},
                                                         {"varbit", Kind::bits},
                                                         {"date", Kind::date},
                                                         {"time", Kind::time},
                                                         {"timetz", Kind::timetz},
                                                         {"interval", Kind::interval},
                                                         {"timestamp", Kind::timestamp},
                                                         {"timestamptz", Kind::timestamptz},
                                                         {"uuid", Kind::uuid},
                                                         {"text", Kind::text},
                                                         {"varchar", Kind::text},
                                                         {"bpchar", Kind::text},
                                                         {"name", Kind::text},
                                                         {"char", Kind::text},
                                                         {"json", Kind::text},
                                                         {"jsonb", Kind::text},
                                                         {"xml", Kind::text},
                                                         {"tsvector", Kind::text},
                                                         {"inet", Kind::text},
                                                         {"cidr", Kind::text},
                                                         {"macaddr", Kind::text},
                                                         {"macaddr8", Kind::text},
                                                         {"point", Kind::geometry},
                                                         {"box", Kind::geometry},
                                                         {"lseg", Kind::geometry},
                                                         {"path", Kind::geometry},
                                                         {"polygon", Kind::geometry},
                                                         {"circle", Kind::geometry},
                                                         {"line", Kind::geometry}};
  static const std::map<std::string_view, Kind> from_extensions{{"citext", Kind::text},
                                                                {"ltree", Kind::text},
                                                                {"hstore", Kind::hstore},
                                                                {"vector", Kind::vector},
                                                                {"halfvec", Kind::vector}};
  const auto& kinds = is_built_in ? built_in : from_extensions;
  const auto found = kinds.find(name);
  return found == kinds.end() ? Kind::other : found->second;
}

int bits_of(const Type& type) {
  if (type.kind != Kind::integer && type.kind != Kind::floating && type.kind != Kind::vector) return 0;
  if (type.name == "int2" || type.name == "halfvec") return 16;
  return type.name == "int4" || type.name == "float4" || type.name == "vector" ? 32 : 64;
}

}  // namespace

std::optional<int> fixed_scale(std::int32_t modifier) {
  if (modifier < 4) return std::nullopt;
  // Eleven bits, signed.
  return (((modifier - 4) & 0x7FF) ^ 0x400) - 0x400;
}

void set_modifier(Type& type, std::int32_t modifier) {
  constexpr int header_bytes = 4;
  constexpr int microseconds = 6;
  type.modifier = modifier;
  type.size = type.scale = std::nullopt;
  switch (type.kind) {
    case Kind::numeric:
      type.scale = fixed_scale(modifier);
      if (type.scale) type.size = (modifier - header_bytes) >> 16;
      break;
    case Kind::money:
      type.size = 19;
      type.scale = 2;
      break;
    case Kind::time:
    case Kind::timetz:
    case Kind::timestamp:
    case Kind::timestamptz:
      type.scale = modifier < 0 ? microseconds : modifier;
      break;
    case Kind::text:
      if (modifier >= header_bytes) type.size = modifier - header_bytes;
      break;
    case Kind::bits:
    case Kind::vector:
      if (modifier >= 0) type.size = modifier;
      break;
    default:
      break;
  }
}

Type Types::describe(Connection& connection, Oid oid, std::int32_t modifier) {
  auto found = known_.find(oid);
  if (found == known_.end()) found = known_.emplace(oid, read(connection, oid)).first;
  Type type = found->second;
  if (modifier == -1) return type;
  set_modifier(type, modifier);
  // An array's modifier is its elements'.
  if (type.element) {
    Type element = *type.element;
    set_modifier(element, modifier);
    type.element = std::make_shared<const Type>(std::move(element));
  }
  return type;
}

void Types::forget_enums() {
  std::erase_if(known_, [](const auto& entry) {
    const Type& type = entry.second;
    return type.labels || (type.element && type.element->labels);
  });
}

Type Types::read(Connection& connection, Oid oid) {
  const Result row = connection.query(R"(
      SELECT t.typtype, t.typname, n.nspname, t.typlen = -1, t.typdelim, t.typbasetype, t.typtypmod,
             CASE WHEN t.typoutput = 'array_out'::regproc THEN t.typelem END,
             (SELECT string_agg(enumlabel, ',' ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = t.oid)
        FROM pg_type t JOIN pg_namespace n ON n.oid = t.typnamespace
       WHERE t.oid = $1)",
                                      {to_string(oid)});
  Type type{.id = static_cast<std::uint32_t>(oid), .operator_schema = "pg_catalog"};
  if (row.rows() == 0) return type;
  const std::string_view category = row.text(0, 0);
  if (category == "d") return describe(connection, row.oid(0, 5), static_cast<std::int32_t>(row.integer(0, 6)));
  type.schema = row.text(0, 2);
  type.name = row.text(0, 1);
  if (category == "e") type.labels = row.text(0, 8);
  type.is_variable_length = row.flag(0, 3);
  type.delimiter = row.text(0, 4).empty() ? ',' : row.text(0, 4)[0];
  const bool is_built_in = row.text(0, 2) == "pg_catalog";
  if (!row.is_null(0, 7)) {
    type.kind = Kind::array;
    type.element = std::make_shared<const Type>(describe(connection, row.oid(0, 7), -1));
  } else if (category == "b") {
    type.kind = kind_by_name(row.text(0, 1), is_built_in);
    type.operator_schema = type.schema;
  } else if (category == "e" || (category == "r" && is_built_in)) {
    type.kind = Kind::text;
  }
  type.bits = bits_of(type);
  set_modifier(type, -1);
  return type;
}

}  // namespace detoast::postgres
