#pragma once

#include <optional>
#include <vector>

#include "connectors/kit/capture_plan.h"
#include "connectors/postgres/client/catalog.h"
#include "detoast/error.h"

namespace detoast::postgres {

/// The first column that the sink's table lacks, or whose type there would round or cut its values without an error.
std::optional<Error> find_misfit(Connection& sink, const CatalogTable& table, const std::string& source_label,
                                 const std::vector<ColumnSchema>& columns);

}  // namespace detoast::postgres
