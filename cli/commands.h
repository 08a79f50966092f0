#pragma once

#include "connectors/kit/options/arguments.h"

namespace detoast::cli {

Command capture_command();
Command backfill_command();
std::vector<Command> guard_commands();
Command verify_command();
Command audit_command();
Command check_command();
Command status_command();
Command tap_command();
Command state_get_command();
Command state_verify_command();
Command teardown_command();
Command state_forget_command();

}  // namespace detoast::cli
