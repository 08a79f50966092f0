#pragma once

// What is made of the table of commands, for people and for shells.

#include <string>
#include <vector>

#include "connectors/kit/options/arguments.h"

namespace detoast::cli {

inline constexpr const char* tagline = "puts back the large values that Postgres leaves out of change events";

std::string overview(const std::vector<Command>& commands);
std::string help_text(const Command& command);
/// In roff.
std::string manual_page(const std::vector<Command>& commands);
std::string bash_completion(const std::vector<Command>& commands);

}  // namespace detoast::cli
