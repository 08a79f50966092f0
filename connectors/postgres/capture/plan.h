#pragma once

#include <string>
#include <vector>

#include "connectors/postgres/catalog.h"

namespace detoast::postgres {

/// What a capture is about to read, for a sink to prepare itself. It is known once the slot is claimed.
struct CapturePlan {
  /// It holds no quote, and is fit for a topic's name.
  std::string pipeline() const { return system_id + '.' + slot; }

  std::string system_id;
  std::string slot;
  /// The server process that has the claim.
  std::int64_t process = 0;
  std::vector<CatalogTable> tables;
  /// For each table, the columns that its events have today.
  std::vector<Names> columns;
};

}  // namespace detoast::postgres
