#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "connectors/postgres/capture/origin.h"
#include "connectors/postgres/capture/snapshot_reader.h"
#include "processor/source.h"

namespace detoast::postgres {

/// Where a capture starts, and what it has to do before it follows the log.
struct CaptureStart {
  Origin origin;
  Position position;
  /// Changes were lost and the user accepted that, so no stored value can be trusted.
  bool has_gap = false;
  /// The ids of tables that the state knows and that are no longer captured.
  std::vector<std::string> dropped_tables;
  /// Null if there are no rows to read.
  std::unique_ptr<SnapshotReader> snapshot;
};

/// The error for lost changes. `cause` says how they were lost.
Error gap_error(const std::string& cause);

/// Checks the source against the state, creates the publication and the slot if need be, and fills `tables`. With
/// `skip_backlog`, the changes that the slot holds are given up as a gap.
CaptureStart start_capture(Connection& sql, const CaptureOptions& options, const Resume& resume, bool skip_backlog,
                           CapturedTables& tables, const StopFlag& stop);

}  // namespace detoast::postgres
