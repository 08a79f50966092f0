#include "connectors/postgres/values/column_defaults.h"

#include <optional>

#include "connectors/postgres/client/text_cursor.h"
#include "connectors/postgres/values/geometry.h"
#include "connectors/postgres/values/numbers.h"

namespace detoast::postgres {
namespace {

using Kind = Type::Kind;

/// The types whose defaults Debezium reads. Domains over them are not among them.
bool takes_default(const Type& type, const ValueModes& modes) {
  switch (type.kind) {
    case Kind::text:
      return type.labels || type.name == "text" || type.name == "varchar" || type.name == "bpchar" ||
             type.name == "json" || type.name == "jsonb" || type.name == "xml";
    case Kind::integer:
      return type.name != "oid";
    case Kind::numeric:
      return modes.decimal != DecimalMode::precise || fixed_scale(type.modifier);
    case Kind::boolean:
    case Kind::floating:
    case Kind::bits:
    case Kind::date:
    case Kind::time:
    case Kind::timestamp:
    case Kind::timestamptz:
    case Kind::interval:
    case Kind::uuid:
      return true;
    default:
      return false;
  }
}

/// Postgres's text for the type's zero.
std::string_view zero_text(const Type& type) {
  switch (type.kind) {
    case Kind::integer:
    case Kind::floating:
    case Kind::numeric:
    case Kind::money:
    case Kind::bits:
      return "0";
    case Kind::bytea:
      return "\\x";
    case Kind::date:
    case Kind::timestamp:
    case Kind::timestamptz:
      return "1970-01-01 00:00:00+00";
    case Kind::time:
    case Kind::timetz:
      return "00:00:00+00";
    case Kind::interval:
      return "PT0S";
    case Kind::array:
      return "{}";
    case Kind::geometry:
      return type.name == "circle" || type.name == "line" ? "0,0,0" : "0,0";
    default:
      return "";
  }
}

/// The text of a constant, which Postgres prints as 12, true or 'text'::type.
std::optional<std::string> constant_text(std::string_view sql) {
  if (sql == "true" || sql == "false") return std::string(sql.substr(0, 1));
  if (has_only(sql, "0123456789.")) return std::string(sql);
  TextCursor cursor(sql);
  if (!cursor.skip("'")) return std::nullopt;
  std::string text(cursor.until("'"));
  while (cursor.skip("''")) text.append("'").append(cursor.until("'"));
  return text;
}

bool is_call(std::string_view sql) {
  if (sql.starts_with("CURRENT_") || sql.starts_with("LOCALTIME")) return true;
  const std::size_t name_start = sql.starts_with('(') ? 1 : 0;
  const std::size_t name_end = sql.find_first_of("( '", name_start);
  return name_end != std::string_view::npos && name_end > name_start && sql[name_end] == '(';
}

std::string_view call_text(const Type& type) {
  if (type.kind == Kind::uuid) return "00000000-0000-0000-0000-000000000000";
  return type.name == "json" || type.name == "jsonb" ? "{}" : zero_text(type);
}

}  // namespace

std::string default_json(const ColumnSchema& column, const ValueModes& modes) {
  const Type& type = column.type;
  if (!takes_default(type, modes) || column.declared_type_id != type.id) return {};
  std::optional<std::string> text = constant_text(column.default_sql);
  if (!text && is_call(column.default_sql)) text = call_text(type);
  // The constant may be of another type, which Postgres casts at each insert.
  if (!text || (type.kind == Kind::integer && !has_only(*text, "-0123456789"))) return {};
  std::string json;
  ValueModes strict = modes;
  strict.has_schemas = true;
  try {
    append_debezium_value(json, type, *text, strict);
  } catch (const Error&) {
    json.clear();
  }
  return json;
}

std::string filler_json(const ColumnSchema& column, const ValueModes& modes) {
  std::string json = default_json(column, modes);
  if (!json.empty()) return json;
  if (column.type.kind == Kind::vector) return "[]";
  if (is_extension_struct(column.type, modes))
    return column.type.name == "sparsevec" ? R"({"dimensions":0,"vector":[]})" : empty_postgis_json(column.type.name);
  Type type = column.type;
  if (type.kind == Kind::timestamptz) type.modifier = 0;
  append_debezium_value(json, type, zero_text(type), modes);
  return json;
}

}  // namespace detoast::postgres
