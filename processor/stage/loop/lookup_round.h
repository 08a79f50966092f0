#pragma once

#include <span>

#include "processor/model/batch.h"
#include "processor/model/lookup.h"
#include "processor/stage/stage.h"

namespace detoast {

/// Looks up what the first of `items` lacks and, in the same query, what the later events of its table are about to
/// lack. If `arena` is full, it is cleared and the answers of earlier rounds are withdrawn.
void run_lookup_round(Stage& stage, Lookup& lookup, std::span<Item> items, Arena& arena, std::size_t budget_bytes);

}  // namespace detoast
