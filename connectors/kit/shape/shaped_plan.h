#pragma once

#include <string>
#include <vector>

#include "connectors/kit/capture_plan.h"
#include "formats/debezium/settings/capture_settings.h"

namespace detoast {

/// The plan as a sink gets it: without the columns that are left out, and with each table's topic. Throws
/// ErrorKind::usage for options that do not fit a table.
CapturePlan shape_plan(CapturePlan plan, const CaptureSettings& settings);

/// True if the table's rows are messages. Throws ErrorKind::usage if it lacks a column for that.
bool is_outbox(const TableSchema& table, const CaptureSettings& settings);

/// What a user should know of how the settings meet these tables, such as a mask that matches no column.
std::vector<Caveat> shape_caveats(const CapturePlan& plan, const CaptureSettings& settings);

}  // namespace detoast
