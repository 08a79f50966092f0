#pragma once

#include "connectors/postgres/capture/captured_table.h"
#include "connectors/postgres/capture/options.h"
#include "processor/model/requests.h"

namespace detoast::postgres {

/// Changes the backfills of the tables that a request names, and returns those tables.
std::vector<CapturedTable*> take_request(Connection& sql, const CaptureOptions& options, CapturedTables& tables,
                                         const BackfillRequest& request);

}  // namespace detoast::postgres
