#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "processor/base/arena.h"
#include "processor/stage/state/column_list.h"
#include "processor/stage/state/rows.h"

namespace detoast {

/// On a Debezium stream a key change is a delete and a create that share an LSN and may come in either order. The
/// delete leaves a copy of the old row, its hand-off, for the create to be filled from.
class Handoffs {
 public:
  Handoffs(StagedState& state, Rows& rows) : state_(state), rows_(rows) {}

  /// Writes the delete's hand-off, unless it has been written. `record` holds the values to hand over, which are
  /// among `row`'s, and `list` names their columns. Returns the hand-off's id, valid until the next call.
  std::string_view write(const Event& event, const Row& row, const RowRecord& record, const ColumnList& list,
                         std::int64_t now_s);

  /// Loads the create's hand-off and sets `ids` to its column ids for the create's cells. The result's key is the
  /// hand-off's id whether or not it exists. It is valid until the next call.
  const Row& read(const Event& event, std::vector<ColumnId>& ids);

 private:
  void load(const Event& event);

  StagedState& state_;
  Rows& rows_;
  Row handoff_;
  Arena values_;
};

}  // namespace detoast
