#pragma once

#include <functional>
#include <string>
#include <vector>

#include "connectors/kit/options/arguments.h"
#include "processor/model/batch.h"
#include "processor/stage/state/inspection.h"

namespace detoast::cli {

inline constexpr Option state_option{"state", "DIR", "the pipeline's state folder", nullptr, Option::Count::required};

/// Calls `look` with the state as it is now, which it cannot change. A running pipeline can take files away meanwhile,
/// and `look` is then called again.
void inspect(const std::string& state_folder, const std::function<void(Store&, Inspection&)>& look);

/// What the state has committed about its source.
Progress read_progress(const std::string& state_folder);

/// The ids of the tables that a capture had at its last start.
std::vector<std::string> captured_tables(Store& store);

/// Warns of each of the user's `names` that fits none of the tables that `list` finds. A damaged state gets no warning.
void warn_of_unknown_tables(const std::string& state_folder, std::vector<std::string> names,
                            const std::function<std::vector<std::string>(Store&, Inspection&)>& list);

}  // namespace detoast::cli
