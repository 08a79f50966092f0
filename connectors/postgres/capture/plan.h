#pragma once

#include "connectors/kit/capture_plan.h"
#include "connectors/postgres/client/catalog.h"
#include "connectors/postgres/client/types.h"

namespace detoast::postgres {

/// The table as a sink will get it through this publication.
PlannedTable plan_table(Connection& connection, Types& types, const CatalogTable& table,
                        const std::string& publication);

}  // namespace detoast::postgres
