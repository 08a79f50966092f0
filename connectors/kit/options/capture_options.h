#pragma once

// What capture takes from --connector, and the options that stand for a connector's settings.

#include <vector>

#include "connectors/kit/options/arguments.h"
#include "formats/debezium/settings/capture_settings.h"

namespace detoast {

/// Those that choose columns and rows, which bear on every sink.
std::vector<Option> row_options();
/// Those that shape events, which only a sink of records has.
std::vector<Option> event_options();

/// The connector's settings, if there is one, with the options over them. Lists of columns add to the connector's.
/// A setting that is unsupported is left to the verdicts.
CaptureSettings capture_settings(const Arguments& arguments);
/// Throws ErrorKind::usage, naming each unsupported setting.
void refuse_unsupported(const CaptureSettings& settings);
/// The arguments, with what the settings say for the source, its slot and publication, and the marker.
Arguments completed_by(const CaptureSettings& settings, Arguments arguments);

}  // namespace detoast
