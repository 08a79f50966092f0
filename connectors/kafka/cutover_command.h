#pragma once

#include "connectors/kit/options/arguments.h"

namespace detoast::kafka {

Command cutover_command();

}  // namespace detoast::kafka
