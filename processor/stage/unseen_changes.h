#pragma once

// Two ways in which a stored value goes stale with no event on the topic: a schema change, and compaction.

#include "processor/stage/state/tables.h"

namespace detoast {

/// Compares the event's reading of the catalog, if it has one, with the table's last, and takes away the values that
/// may have changed in between.
void follow_catalog(Tables& tables, Table& table, const Event& event);
/// The columns whose values the event must not leave in the state; null if there are none.
const ColumnSet* suspect_columns(const Table& table, const Event& event);

/// Carries out a Control of the kind `compacted`.
void open_hole(Tables& tables, std::string_view scope, std::int64_t partition_end);
/// Call it for each event in its turn. It ends the table's hole once no row can be affected any more.
void pass_hole(Tables& tables, Table& table, const Event& event);
/// True if compaction may have removed a change of this row since its record was stored.
bool may_have_missed_change(const Table& table, const RowRecord& record, const Event& event);

}  // namespace detoast
