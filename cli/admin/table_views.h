#pragma once

// What the admin server shows of tables and their events.

#include "cli/admin/condition.h"
#include "processor/stage/loop/tap.h"

namespace detoast::cli {

/// Each table with its columns, its key and its open problems. Without a `board` the first two are unknown.
Json schemas_json(const SchemaBoard* board, const Condition& condition);
/// The events that the tap still has after that number.
Json tap_json(Tap& tap, std::uint64_t after);

}  // namespace detoast::cli
