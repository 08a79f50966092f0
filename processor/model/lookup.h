#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "processor/base/arena.h"
#include "processor/model/event.h"

namespace detoast {

struct LookupRequest {
  Event* event;
  /// The indexes of the cells whose values are wanted.
  std::vector<std::size_t> cells;
};

/// Reads values that the state lacks from the source database.
class Lookup {
 public:
  virtual ~Lookup() = default;

  /// Answers requests for rows of one table, with one query where it can, by setting each event's `looked_up`.
  /// A value counts only if the event's transaction is visible to the query. The values go into `arena`; once that
  /// holds `budget_bytes`, the remaining requests may be left untried. The first is always tried.
  virtual void fetch(std::span<LookupRequest> requests, Arena& arena, std::size_t budget_bytes) = 0;
};

}  // namespace detoast
