#pragma once

#include <span>

#include "processor/model/batch.h"
#include "processor/model/lookup.h"
#include "processor/stage/stage.h"

namespace detoast {

/// Returns what the first of `items` lacks and, for the same query, what the later events of its table are about to
/// lack. If `arena` is full, it is cleared and the answers of earlier rounds are withdrawn.
std::vector<LookupRequest> plan_lookup_round(Stage& stage, std::span<Item> items, Arena& arena,
                                             std::size_t budget_bytes);

}  // namespace detoast
