#pragma once

#include <string>
#include <vector>

#include "connectors/kit/capture_plan.h"
#include "formats/debezium/settings/capture_settings.h"

namespace detoast {

/// The plan as a sink gets it: without the columns that are left out, and with each table's topic. Throws
/// ErrorKind::usage for options that do not fit a table. `is_for_tables` says that the sink applies changes to rows.
CapturePlan shape_plan(CapturePlan plan, const EventOptions& options, bool is_for_tables);

/// What a user should know of how the settings meet these tables, such as a mask that matches no column.
std::vector<Caveat> shape_caveats(const CapturePlan& plan, const CaptureSettings& settings);

}  // namespace detoast
