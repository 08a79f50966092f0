#pragma once

// Options from elsewhere than the command line.

#include <map>
#include <string>
#include <vector>

#include "connectors/kit/options/arguments.h"

namespace detoast::cli {

/// By an option's name. A flag that is switched off has no values.
using Given = std::map<std::string, std::vector<std::string>>;

/// DETOAST_ON_MISS for --on-miss.
std::string variable_of(const Option& option);
/// With _FILE after its name, a variable names a file that holds the value.
Given from_environment(const Command& command);
/// `all` tells a misspelt name from another command's.
Given from_config_file(const std::string& path, const Command& command, const std::vector<Command>& all);

/// "Did you mean X?" for the nearest candidate, with `prefix` before it; empty if none is near.
std::string suggest(std::string_view word, const std::vector<std::string>& candidates, std::string_view prefix = {});
std::vector<std::string> option_names(const Command& command);

}  // namespace detoast::cli
