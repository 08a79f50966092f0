#pragma once

// The parts of `detoast check` that are no connector's. None of them changes anything.

#include "connectors/kit/connector.h"

namespace detoast::cli {

/// Returns the settings of the capture that is checked, and lists a connector's. If that capture is to take the
/// connector's place, the arguments get what it says, and lose --connector, which stands for a relay from here on.
CaptureSettings check_capture(Arguments& arguments, Findings& findings);
/// The plan as a sink gets it; nothing if the settings do not fit it.
std::optional<CapturePlan> check_shapes(const CapturePlan& plan, const CaptureSettings& settings, Findings& findings);

/// Null without --connector, and for one that relay would refuse.
std::shared_ptr<const DebeziumConfig> check_connector(const Arguments& arguments, Findings& findings);
/// Adds what nothing at hand can settle about Debezium's topics.
void report_limits(const DecoderOptions& options, bool has_source, Findings& findings);

/// The plan is null if there is no source, or that cannot be reached.
void check_sink(const Arguments& arguments, const Markers& markers, const CapturePlan* plan, const StopFlag& stop,
                Findings& findings);
void check_state(const Arguments& arguments, Findings& findings);

}  // namespace detoast::cli
