#pragma once

#include "connectors/kit/capture_plan.h"
#include "connectors/postgres/client/membership.h"
#include "connectors/postgres/client/types.h"
#include "formats/debezium/config/debezium_config.h"

namespace detoast::postgres {

/// The table as a sink will get it through its publication.
PlannedTable plan_table(Connection& connection, Types& types, const PublishedTable& table);

/// What a table sink does not get of the plan's tables.
std::vector<Caveat> copy_caveats(const CapturePlan& plan);

}  // namespace detoast::postgres
