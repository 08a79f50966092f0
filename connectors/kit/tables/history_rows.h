#pragma once

#include "connectors/kit/tables/open_table.h"

namespace detoast {

/// The values of the writes that an event adds to a history. A change of the key is a delete and an insert. Throws
/// Refusal as SinkTable::stored_form() does.
std::vector<std::vector<SqlValue>> history_rows(const Event& event, const OpenTable& open, Arena& arena);

}  // namespace detoast
