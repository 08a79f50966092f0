#include "connectors/postgres/sink/foreign_types.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "connectors/postgres/sink/sink_catalog.h"

namespace detoast::postgres {

ColumnType own_type_for(const ColumnType& foreign) {
  using Kind = ColumnType::Kind;
  // A modifier counts the header of a value.
  constexpr int header_bytes = 4;
  ColumnType type{.kind = foreign.kind, .bits = foreign.bits, .size = foreign.size, .scale = foreign.scale};
  const auto named = [&](std::string name, int modifier = -1) {
    type.name = std::move(name);
    type.schema = "pg_catalog";
    type.modifier = modifier;
    return type;
  };
  switch (foreign.kind) {
    case Kind::boolean:
      return named("bool");
    case Kind::integer:
      return named("int" + std::to_string(foreign.bits / 8));
    case Kind::floating:
      return named("float" + std::to_string(foreign.bits / 8));
    case Kind::numeric:
      return named("numeric", (foreign.size.value() << 16) + foreign.scale.value() + header_bytes);
    case Kind::bits:
      return named("bit", foreign.size.value());
    case Kind::date:
      return named("date");
    case Kind::time:
      return named("time", foreign.scale.value());
    case Kind::timestamp:
      return named("timestamp", foreign.scale.value());
    case Kind::timestamptz:
      return named("timestamptz", foreign.scale.value());
    case Kind::uuid:
      return named("uuid");
    case Kind::text:
      if (foreign.size > 0) return named("varchar", *foreign.size + header_bytes);
      break;
    default:
      break;
  }
  type = {.kind = foreign.kind == Kind::bytea ? Kind::bytea : Kind::text};
  return named(foreign.kind == Kind::bytea ? "bytea" : foreign.name == "json" ? "jsonb" : "text");
}

constexpr std::size_t max_name_bytes = 63;

void check_table_name(const QualifiedName& table) {
  if (std::max(table.schema.size(), table.name.size()) <= max_name_bytes) return;
  throw Error(ErrorKind::usage,
              fmt::format("{} cannot be in the sink, since a name in Postgres has at most {} bytes", label_of(table),
                          max_name_bytes),
              "Name another table with --map");
}

void check_column_name(const std::string& column) {
  constexpr std::array<std::string_view, 6> own_columns{"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"};
  const bool is_long = column.size() > max_name_bytes;
  if (!is_long && std::ranges::count(own_columns, column) == 0) return;
  throw Error(ErrorKind::usage,
              fmt::format("the column {} cannot be in the sink, since {}", column,
                          is_long ? fmt::format("a name in Postgres has at most {} bytes", max_name_bytes)
                                  : "Postgres has a system column of that name"),
              "Rename it in the source, or leave it out with --exclude-column");
}

void check_calendar(const QualifiedName& table, const SinkColumn& own, std::string_view text) {
  const ColumnType::Kind kind = own.type.kind;
  const bool is_date =
      kind == ColumnType::Kind::date || kind == ColumnType::Kind::timestamp || kind == ColumnType::Kind::timestamptz;
  const bool is_zero =
      is_date && (text.starts_with("0000") || text.substr(0, 10).find("-00") != std::string_view::npos);
  const bool is_span =
      kind == ColumnType::Kind::time && (text.starts_with('-') || text.find(':') > 2 || text > "24:00:00");
  if (!is_zero && !is_span) return;
  throw Refusal(is_zero ? "The value is a zero date, which Postgres does not have"
                        : "The value is a time below zero or above 24 hours",
                Refusal::Reason::value, own.name,
                fmt::format("Run ALTER TABLE {} ALTER {} TYPE {}", sql_of(table), quote_name(own.name),
                            is_zero ? "text" : "interval"));
}

}  // namespace detoast::postgres
