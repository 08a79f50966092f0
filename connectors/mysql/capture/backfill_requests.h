#pragma once

#include "connectors/mysql/capture/captured_table.h"
#include "connectors/mysql/capture/options.h"

namespace detoast::mysql {

/// Changes the backfills of the tables that a request names, and returns those tables.
std::vector<CapturedTable*> take_request(Connection& sql, const CaptureOptions& options, CapturedTables& tables,
                                         const BackfillRequest& request);

}  // namespace detoast::mysql
