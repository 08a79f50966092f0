#pragma once

#include <optional>
#include <string>

#include "connectors/postgres/capture/landmark.h"
#include "connectors/postgres/capture/options.h"
#include "connectors/postgres/capture/origin.h"
#include "connectors/postgres/capture/slot.h"
#include "processor/model/source.h"

namespace detoast::postgres {

/// How a start joins on to what the state and the sink already have.
struct Continuity {
  Origin origin;
  std::optional<Slot> slot;
  /// Where an earlier run got to; absent for a first start.
  Checkpoint position;
  /// The one that was kept with that position.
  std::optional<Landmark> landmark;
  /// That is the sink's position, since another process has moved the slot past the state's.
  bool takes_over = false;
  /// Changes were lost, and the user accepted that.
  bool has_gap = false;
  /// The gap is only in the state.
  bool sink_has_all = false;
  /// What the slot holds cannot be decoded.
  bool skips_backlog = false;
  /// How far the sink has this source's changes; absent if its position is no place in this source.
  Checkpoint sink_position;
  /// A failover has lost the log up to here, and with it no change of a captured table. Zero if none has.
  Lsn lost_until{};
};

/// The error for lost changes. `cause` says how they were lost.
Error gap_error(const std::string& cause);

/// Compares the source with the state and the sink, and throws for a gap that the user has not accepted. That is a
/// Gap unless nothing has been read yet. It changes nothing. With `skip_backlog`, the changes that the slot holds are
/// given up as a gap.
Continuity check_continuity(Connection& sql, Connection& replication, const CaptureOptions& options,
                            const Resume& resume, bool skip_backlog, const StopFlag& stop);

}  // namespace detoast::postgres
