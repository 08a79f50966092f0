#pragma once

#include "connectors/kit/options/arguments.h"

namespace detoast::cli {

/// Takes each option from the command line, or else from the environment, or else from the --config file. `all` tells a
/// misspelt name from another command's.
Arguments parse_arguments(const Command& command, const std::vector<std::string>& words,
                          const std::vector<Command>& all);

}  // namespace detoast::cli
