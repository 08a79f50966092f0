#pragma once

#include "cli/arguments.h"

namespace detoast::cli {

Command enrich_command();
Command capture_command();
Command backfill_command();
Command relay_command();
std::vector<Command> guard_commands();
Command audit_command();
Command state_forget_command();

}  // namespace detoast::cli
