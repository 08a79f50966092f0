#pragma once

#include "connectors/kit/connector.h"

namespace detoast::kafka {

/// Starts the description of a relay in its state folder; the group follows.
inline constexpr std::string_view relay_pipeline = "relay in the group ";

Command relay_command(const Program& program);

}  // namespace detoast::kafka
