#pragma once

#include "processor/base/stop_flag.h"

namespace detoast {

/// Set by the first SIGINT or SIGTERM once this has been called. A second one ends the process at once.
const StopFlag& stop_on_signals();

}  // namespace detoast
