#include "connectors/postgres/sink/column_fit.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "connectors/postgres/values/numbers.h"

namespace detoast::postgres {
namespace {

using Kind = Type::Kind;

/// How many digits after the point a number or a time can have.
int scale_of(const Type& type) {
  constexpr int any = std::numeric_limits<int>::max();
  constexpr int microseconds = 6;
  switch (type.kind) {
    case Kind::integer:
      return 0;
    case Kind::money:
      return 2;
    case Kind::floating:
      return any;
    case Kind::numeric:
      return fixed_scale(type.modifier).value_or(any);
    default:
      return type.modifier < 0 ? microseconds : type.modifier;
  }
}

bool is_one_of(const Type& type, std::initializer_list<Kind> kinds) { return std::ranges::count(kinds, type.kind) > 0; }

bool loses_detail(const Type& from, const Type& to) {
  if (from.element && to.element) return loses_detail(*from.element, *to.element);
  const bool is_number = is_one_of(from, {Kind::integer, Kind::floating, Kind::numeric, Kind::money});
  const bool is_moment = is_one_of(from, {Kind::timestamp, Kind::timestamptz});
  switch (to.kind) {
    case Kind::floating:
      return is_number && from.name != to.name && from.name != "int2" &&
             !(to.name == "float8" && (from.name == "int4" || from.name == "float4"));
    case Kind::integer:
    case Kind::money:
    case Kind::numeric:
      return is_number && scale_of(from) > scale_of(to);
    case Kind::date:
      return is_moment;
    case Kind::time:
    case Kind::timetz:
      return is_moment || (from.kind == Kind::timetz && to.kind == Kind::time) ||
             (is_one_of(from, {Kind::time, Kind::timetz}) && scale_of(from) > scale_of(to));
    case Kind::timestamp:
    case Kind::timestamptz:
      return is_moment && scale_of(from) > scale_of(to);
    case Kind::interval:
      return from.kind == Kind::interval && to.modifier >= 0 && to.modifier != from.modifier;
    case Kind::vector:
      return from.name == "vector" && to.name == "halfvec";
    default:
      return false;
  }
}

std::string fix_for_missing(const CatalogTable& table, const std::vector<SourceColumn>& columns, std::size_t missing) {
  const SourceColumn& column = columns[missing];
  const std::string add = fmt::format("ALTER TABLE {} ADD COLUMN {} {}", table.sql(), quote_name(column.name),
                                      column.type_sql.empty() ? "text" : column.type_sql);
  const std::string backfill = "then detoast backfill, since older rows have values in it";
  if (missing < table.columns.size() &&
      std::ranges::count(columns, table.columns[missing].name, &SourceColumn::name) == 0) {
    return fmt::format("If the source renamed it, run ALTER TABLE {} RENAME {} TO {}. If not, run {}, {}", table.sql(),
                       quote_name(table.columns[missing].name), quote_name(column.name), add, backfill);
  }
  return fmt::format("Run {}, {}", add,
                     column.has_default ? backfill : "then detoast backfill if older rows have values in it");
}

}  // namespace

std::optional<Error> find_misfit(Connection& sink, const CatalogTable& table, const std::string& source_label,
                                 const std::vector<SourceColumn>& columns) {
  Types types;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const SourceColumn& column = columns[i];
    const CatalogColumn* const own = table.column(column.name);
    if (own == nullptr) {
      return Error(ErrorKind::usage,
                   fmt::format("{} in the sink has no column {}, which changes of {} have", table.label(), column.name,
                               source_label),
                   fix_for_missing(table, columns, i));
    }
    if (!loses_detail(column.type, types.describe(sink, own->type, own->modifier))) continue;
    // The source may have narrowed the type since these changes.
    const bool is_current = !column.type_sql.empty() && column.type_sql != own->full_type_sql;
    return Error(ErrorKind::usage,
                 fmt::format("{} of {} in the sink is {}, which would round the values of {}", column.name,
                             table.label(), own->full_type_sql, source_label),
                 fmt::format("Run ALTER TABLE {} ALTER {} TYPE {}", table.sql(), quote_name(column.name),
                             is_current            ? column.type_sql
                             : column.type.element ? column.type.element->name + "[]"
                                                   : column.type.name));
  }
  return std::nullopt;
}

}  // namespace detoast::postgres
