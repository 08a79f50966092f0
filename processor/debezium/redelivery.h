#pragma once

#include <cstdint>
#include <span>

#include "processor/event.h"
#include "processor/state/rows.h"

namespace detoast {

/// Where an event stands to the record of its row. After a restart Debezium sends old events again.
enum class Standing : std::uint8_t {
  fresh,
  repeated,    ///< The very event that last changed the record.
  superseded,  ///< A duplicate from before that one. The record may hold newer values than it needs.
};

Standing standing_of(const Event& event, const Row& row);

/// A duplicate teaches nothing, except a value that is newer than the stored one it differs from: its first copy was
/// lost. `ids` are the cells' column ids. Returns true if the record changed.
bool learn_from_duplicate(const Event& event, std::span<const ColumnId> ids, RowRecord& record);

}  // namespace detoast
