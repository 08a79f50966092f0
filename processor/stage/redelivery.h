#pragma once

#include <cstdint>
#include <span>

#include "processor/model/event.h"
#include "processor/stage/state/rows.h"

namespace detoast {

/// Whether an event has been applied to its row before. After a restart Debezium sends old events again.
enum class Redelivery : std::uint8_t {
  no,
  repeated,    ///< The very event that last changed the record.
  superseded,  ///< A duplicate from before that one. The record may hold newer values than it needs.
};

Redelivery redelivery_of(const Event& event, const Row& row);

/// Nothing is stored from a duplicate, except a value that is newer than the stored one it differs from: its first copy
/// was lost. `ids` are the cells' column ids. Returns true if the record changed.
bool learn_from_duplicate(const Event& event, std::span<const ColumnId> ids, RowRecord& record);

}  // namespace detoast
