#pragma once

#include <optional>

#include "connectors/postgres/client/catalog.h"
#include "processor/model/table_pattern.h"

namespace detoast::postgres {

/// That of a name or a pattern without one.
inline constexpr std::string_view home_schema = "public";

/// The relation that has exactly one of the pattern's readings as its name.
inline std::optional<Oid> find_named(Connection& connection, const TablePattern& pattern) {
  for (const auto& [schema, name] : pattern.readings(home_schema)) {
    if (const std::optional<Oid> oid = find_relation(connection, schema, name)) return oid;
  }
  return std::nullopt;
}

}  // namespace detoast::postgres
