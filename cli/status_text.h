#pragma once

#include "cli/admin/condition.h"

namespace detoast::cli {

/// What `detoast status --json` prints, for people.
std::string status_text(const Json& status);

}  // namespace detoast::cli
