#pragma once

// message.key.columns can give several rows one key. These are the signs of that in the events themselves.

#include <span>

#include "processor/stage/state/rows.h"
#include "processor/stage/state/tables.h"

namespace detoast {

/// True if the key must not be used to store and fill values. It warns of that once for each table.
bool has_unreliable_key(const Table& table, const Event& event);

/// For a fresh event and its row's record; `ids` are its cells' column ids. If the two prove that rows share a key, it
/// marks the table in every scope and returns true. If they only suggest that, it warns.
bool finds_shared_key(Tables& tables, Table& table, const Event& event, const Row& row, std::span<const ColumnId> ids);

}  // namespace detoast
