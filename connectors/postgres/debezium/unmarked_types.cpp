#include "connectors/postgres/debezium/unmarked_types.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "connectors/postgres/values/debezium_values.h"

namespace detoast::postgres {

using Kind = Type::Kind;

// A value under 24 bytes stays in its row, and a character takes up to four.
bool can_be_withheld(const Type& type) {
  if (!type.is_variable_length || type.name == "inet" || type.name == "cidr") return false;
  if (type.name.ends_with("range") && type.name != "numrange" && !type.name.ends_with("multirange") &&
      type.schema == "pg_catalog")
    return false;
  if (type.modifier < 0) return true;
  if (type.kind == Kind::numeric) return (type.modifier - 4) >> 16 > 36;
  return type.kind == Kind::text ? type.modifier - 4 > 5 : type.kind != Kind::bits || type.modifier > 128;
}

bool lacks_marker(const Type& type, bool is_domain, const DebeziumConfig* connector) {
  static const DebeziumConfig defaults;
  const DebeziumConfig& modes = connector != nullptr ? *connector : defaults;
  if (type.kind == Kind::numeric) return modes.decimal_mode != "string";
  if (type.kind == Kind::bytea) return modes.binary_mode.starts_with("base64");
  if (type.kind == Kind::hstore) return is_domain && modes.hstore_mode == "map";
  if (type.kind != Kind::array) {
    return marker_form(type) == MarkerForm::none || type.name == "sparsevec" || type.name == "geometry" ||
           type.name == "geography";
  }
  const std::string& element = type.element->name;
  if (is_domain) return true;
  if (element == "bytea") return modes.binary_mode != "bytes";
  if (element == "date") return modes.time_mode == "connect";
  constexpr std::array marked{"text", "varchar", "bpchar", "json", "jsonb", "int4", "int8", "uuid"};
  return std::ranges::count(marked, element) == 0;
}

std::vector<Caveat> unmarked_columns(Connection& connection, Types& types, const CatalogTable& table,
                                     std::string_view label, const DecoderOptions& options) {
  std::vector<Caveat> caveats;
  if (table.has_full_identity()) return caveats;
  const DebeziumConfig* const connector = options.connector.get();
  const std::string name = table.label();
  const Names names = table.column_names();
  const std::vector<bool> is_declared =
      select_columns(options.null_is_unchanged.all({label, name}), {names.begin(), names.end()});
  for (std::size_t i = 0; i < table.columns.size(); ++i) {
    const CatalogColumn& column = table.columns[i];
    const Type type = types.describe(connection, column.type, column.modifier);
    if (column.is_generated || !can_be_withheld(type) || !lacks_marker(type, column.type != Oid{type.id}, connector) ||
        (connector != nullptr && !connector->sends(name, column.name))) {
      continue;
    }
    const bool gets_default = !column.default_sql.empty() && (connector == nullptr || connector->replaces_nulls);
    if (is_declared[i] && !gets_default) continue;
    std::string rule;
    append_listed_name(rule, column.name);
    caveats.push_back(
        {fmt::format("Debezium has no marker for {} ({}) of {}, and sends {} for a withheld value", column.name,
                     column.full_type_sql, name, gets_default ? "the column's default" : "NULL"),
         is_declared[i]
             ? "Set value.converter.replace.null.with.default=false, or --null-is-unchanged has no effect"
             : fmt::format("If it never goes back to NULL, give --null-is-unchanged {}:{}; otherwise use capture", name,
                           rule)});
  }
  return caveats;
}

}  // namespace detoast::postgres
