#pragma once

#include "connectors/kit/sink_type.h"

namespace detoast::postgres {

void check_sink(const Arguments& arguments, const CapturePlan* plan, const StopFlag& stop, Findings& findings);

}  // namespace detoast::postgres
