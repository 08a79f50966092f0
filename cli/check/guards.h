#pragma once

#include "connectors/kit/findings.h"
#include "connectors/kit/options/arguments.h"
#include "formats/debezium/markers.h"
#include "processor/base/stop_flag.h"

namespace detoast::cli {

/// For a --sink that is a database to guard. A finding fails wherever `guard status` would exit with 1.
void check_guards(const Arguments& arguments, const Markers& markers, const StopFlag& stop, Findings& findings);

}  // namespace detoast::cli
