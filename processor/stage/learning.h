#pragma once

// What the state keeps of an event. Plain functions: they read and write no state.

#include <optional>
#include <span>
#include <vector>

#include "processor/model/event.h"
#include "processor/stage/state/row_record.h"

namespace detoast {

/// The entry for a cell that is NULL or has a value; nothing if the value is not to be trusted.
std::optional<StoredValue> carried_value(const Event& event, const Cell& cell, ColumnId column);

/// True if Postgres cannot have stored any of the row's values out of line. The update that moves one out sends it.
bool is_small(const Event& event);

/// Where each of an event's cells goes in its row's record, and where its value came from.
struct CellSources {
  /// The column id of each cell; zero for cells that are not remembered.
  std::span<const ColumnId> ids;
  /// For each cell, the entry of the row's own record that it was filled from, if any.
  std::span<const StoredValue* const> kept;
};

/// Sets `values` to what the row's record should hold after a fresh, filled event. Returns true if that differs from
/// what `before` holds.
bool learn(const Event& event, const CellSources& sources, const RowRecord& before, std::vector<StoredValue>& values);

}  // namespace detoast
