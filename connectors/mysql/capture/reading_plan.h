#pragma once

#include "connectors/mysql/capture/captured_table.h"
#include "connectors/mysql/capture/continuity.h"
#include "connectors/mysql/capture/table_names.h"

namespace detoast::mysql {

/// Takes the tables up where the state and the sink have them, and decides whose rows are to be read. `now` is after
/// all that the catalog has shown.
CapturedTables take_up_tables(const std::vector<FoundTable>& found, const Resume& resume, const Continuity& past,
                              Lsn now, RowImage image, const CaptureOptions& options);

/// Adds the items that remove the notes which no longer hold, and the values of tables that are no longer captured.
void add_removal_of_stale_notes(const Resume& resume, const Continuity& past, const CapturedTables& tables,
                                Batch& batch);

}  // namespace detoast::mysql
