#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "connectors/postgres/capture/continuity.h"
#include "connectors/postgres/capture/snapshot_reader.h"

namespace detoast::postgres {

/// Where a capture starts, and what it has to do before it follows the log.
struct CaptureStart {
  /// Adds the items that record the start.
  void add_opening(CapturedTables& tables, Batch& batch) const;

  Origin origin;
  Position position;
  Landmark landmark;
  /// The state has missed changes, so no stored value can be trusted.
  bool forgets_values = false;
  /// As Continuity's.
  Checkpoint sink_position;
  /// When the server started, and whether the state was last used with an earlier run of it.
  std::string server_start;
  bool has_restarted = false;
  /// The names of the state's and of the sink's notes that no longer hold, as of tables that are not captured.
  std::vector<std::string> stale_notes;
  std::vector<std::string> stale_sink_notes;
  /// Null if there are no rows to read.
  std::unique_ptr<SnapshotReader> snapshot;
};

struct StartParts {
  Connection& sql;
  /// It has claimed the slot.
  Connection& replication;
  const CaptureOptions& options;
  const Resume& resume;
  const StopFlag& stop;
};

/// Creates the publication and the slot if need be, and fills `tables` with what is known of those that were `found`.
CaptureStart start_capture(const StartParts& parts, const Continuity& continuity, std::vector<PublishedTable>& found,
                           CapturedTables& tables);

}  // namespace detoast::postgres
