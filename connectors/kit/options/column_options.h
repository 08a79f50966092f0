#pragma once

#include <vector>

#include "connectors/kit/options/arguments.h"
#include "formats/debezium/encode/event_options.h"

namespace detoast {

/// The options that leave columns out or mask them.
std::vector<Option> column_options();
/// Adds those, and --message-key. They count before what is there.
void add_column_options(const Arguments& arguments, ColumnShaping& columns);

}  // namespace detoast
