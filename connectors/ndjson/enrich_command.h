#pragma once

#include "connectors/kit/connector.h"

namespace detoast {

Command enrich_command(const Program& program);

}  // namespace detoast
