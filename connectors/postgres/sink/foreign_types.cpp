#include "connectors/postgres/sink/foreign_types.h"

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

}  // namespace detoast::postgres
