#pragma once

#include "connectors/kit/backfill/backfilled_table.h"
#include "processor/base/log.h"
#include "processor/model/table_pattern.h"

namespace detoast {

/// Those of a capture's tables that a backfill request names, each once. `home_schema` is that of a name without one.
template <class Tables>
auto requested_tables(Tables& tables, const std::vector<std::string>& names, std::string_view home_schema) {
  std::vector<QualifiedName> captured;
  captured.reserve(tables.size());
  for (const BackfilledTable& table : tables) captured.push_back({table.identity.schema, table.identity.name});
  std::vector<typename Tables::value_type*> found;
  std::set<std::size_t> seen;
  for (const std::string& name : names.empty() ? std::vector<std::string>{"*.*"} : names) {
    const std::vector<std::size_t> matches = TablePattern(name).select(captured, home_schema);
    if (matches.empty()) log::warn("a backfill request names " + name + ", which is not captured");
    for (const std::size_t i : matches) {
      if (seen.insert(i).second) found.push_back(&tables[i]);
    }
  }
  return found;
}

}  // namespace detoast
