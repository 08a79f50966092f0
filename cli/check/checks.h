#pragma once

// The parts of `detoast check` that are no connector's. None of them changes anything.

#include "connectors/kit/connector.h"

namespace detoast::cli {

/// Null without --connector, and for one that relay would refuse.
std::shared_ptr<const DebeziumConfig> check_connector(const Arguments& arguments, Findings& findings);
/// Adds what nothing at hand can settle about Debezium's topics.
void report_limits(const DecoderOptions& options, bool has_source, Findings& findings);

/// The plan is null if there is no source, or that cannot be reached.
void check_sink(const Arguments& arguments, const Markers& markers, const CapturePlan* plan, const StopFlag& stop,
                Findings& findings);
void check_state(const Arguments& arguments, Findings& findings);

}  // namespace detoast::cli
