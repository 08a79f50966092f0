#pragma once

#include <string>
#include <vector>

#include "connectors/postgres/catalog.h"
#include "connectors/postgres/types.h"

namespace detoast::postgres {

/// A column as the source has it.
struct SourceColumn {
  std::string name;
  /// Empty if it is no longer known.
  std::string type_sql;
  Type type;
  bool has_default = false;
};

/// What a capture is about to read, for a sink to prepare itself. It is known once the slot is claimed.
struct CapturePlan {
  /// It holds no quote, and is fit for a topic's name.
  std::string pipeline() const { return system_id + '.' + slot; }

  void add(Connection& connection, Types& types, CatalogTable table, const std::string& publication);

  std::string system_id;
  std::string slot;
  /// The server process that has the claim.
  std::int64_t process = 0;
  std::vector<CatalogTable> tables;
  /// For each table, the columns that its events have today.
  std::vector<std::vector<SourceColumn>> columns;
};

}  // namespace detoast::postgres
