#pragma once

// A looked-up value is that of its event if the query saw the event's transaction, and nothing changed the value
// between the event and the query. The log shows every change of a row, and the catalog every change of the table.

#include <span>

#include "connectors/postgres/capture/read_ahead.h"
#include "connectors/postgres/capture/relations.h"
#include "processor/model/lookup.h"

namespace detoast::postgres {

struct ProofParts {
  Connection& sql;
  const std::string& publication;
  const Relations& relations;
  ReadAhead& ahead;
  /// Those of the batch that the requests' events are in.
  std::span<const std::string_view> messages;
};

/// Marks the values of answered requests, all of one table, that are proven. It waits only briefly for the log.
void prove_lookups(std::span<LookupRequest> requests, const ProofParts& parts);

}  // namespace detoast::postgres
