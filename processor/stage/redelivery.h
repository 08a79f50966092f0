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

/// For an event that `shares_lsns` and is not superseded. It may still be a duplicate, so this takes away the values
/// that may be from after it. The events that brought those then come again too.
void rewind_to(const Event& event, RowRecord& record);

/// True if the old row of a topic's event shows that the record has missed a change. `ids` are the cells' column ids.
bool has_other_old_values(const Event& event, std::span<const ColumnId> ids, const RowRecord& record);

/// Nothing is stored from a duplicate, except a value that is newer than the stored one it differs from: its first copy
/// was lost. `ids` are the cells' column ids. Returns true if the record changed.
bool learn_from_duplicate(const Event& event, std::span<const ColumnId> ids, RowRecord& record);

/// True if the event may come again, and its LSN can tell that it has.
inline bool has_position(const Event& event) { return event.source.redelivers && event.lsn != Lsn{}; }

}  // namespace detoast
