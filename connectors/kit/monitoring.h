#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "connectors/kit/schema_board.h"
#include "processor/base/stop_flag.h"

namespace detoast {

/// What is measured beside the loop, so that it is known while that is blocked too.
struct Probes {
  std::optional<std::uint64_t> bytes_behind;
  std::optional<std::uint64_t> retained_wal_bytes;
  std::optional<std::uint64_t> state_bytes;
  /// Why the source sends nothing though it answers; empty if it does.
  std::string obstacle;
};

/// What a command adds to the way in which its pipeline is shown to the operator.
struct MonitorOptions {
  /// Called every few seconds on a thread of its own. Its waits must heed the flag.
  std::function<void(Probes&, const StopFlag&)> probe;
  /// Called before each look at the tasks.
  std::function<void()> update_tasks;
  /// Called once the source has ended. It throws if the run has left work undone.
  std::function<void()> check_end;
  /// Null for a pipeline whose events have no schemas.
  SchemaBoard* schemas = nullptr;
  bool takes_backfills = false;
  /// A live line would be in the way of data on the same terminal.
  bool writes_to_stdout = false;
};

}  // namespace detoast
