#pragma once

#include <functional>
#include <string>

#include "cli/arguments.h"
#include "processor/state/inspection.h"

namespace detoast::cli {

inline constexpr Option state_option{"state", "DIR", "the pipeline's state folder", nullptr, Option::Count::required};

/// Calls `look` with the state as it is now, which it cannot change. A running pipeline can take files away meanwhile,
/// and `look` is then called again.
void inspect(const std::string& state_folder, const std::function<void(Store&, Inspection&)>& look);

}  // namespace detoast::cli
