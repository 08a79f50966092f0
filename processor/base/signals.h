#pragma once

#include "processor/base/stop_flag.h"

namespace detoast {

/// Set by the first SIGINT or SIGTERM once this has been called. A second one ends the process at once.
const StopFlag& stop_on_signals();

/// From now on SIGHUP does not end the process, and is counted.
void count_hangups();
unsigned hangups();

}  // namespace detoast
