#pragma once

#include "connectors/kit/options/arguments.h"

namespace detoast::iceberg {

Command compact_command();

}  // namespace detoast::iceberg
