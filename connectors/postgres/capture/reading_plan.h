#pragma once

#include <string>

#include "connectors/postgres/capture/captured_table.h"
#include "connectors/postgres/capture/continuity.h"

namespace detoast::postgres {

/// What a start has found out about a table, besides its notes.
struct TableFindings {
  /// Why a table sink may have other rows than the source; empty if there is no reason.
  std::string drift;
  /// The connector whose slot is taken over has sent its rows.
  bool was_sent_by_connector = false;
  /// It had left the publication.
  bool was_republished = false;
  /// There is a snapshot, and it is of the very place at which the stream starts.
  bool has_exact_view = false;
};

/// Decides how a start reads the table's rows. Leaves `snapshot_is_done` unset if they are to come from a snapshot, and
/// not from a backfill or not at all.
void plan_reading(CapturedTable& table, const CaptureOptions& options, const Continuity& past,
                  const TableFindings& found);

}  // namespace detoast::postgres
