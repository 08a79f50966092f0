#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "processor/base/stop_flag.h"

namespace detoast {

/// What is measured beside the loop, so that it is known while that is blocked too.
struct Probes {
  std::optional<std::uint64_t> bytes_behind;
  std::optional<std::uint64_t> retained_wal_bytes;
  std::optional<std::uint64_t> state_bytes;
};

/// What a command adds to the way in which its pipeline is shown to the operator.
struct MonitorOptions {
  /// Called every few seconds on a thread of its own. Its waits must heed the flag.
  std::function<void(Probes&, const StopFlag&)> probe;
  /// Called before each look at the tasks.
  std::function<void()> update_tasks;
  bool takes_backfills = false;
  /// A live line would be in the way of data on the same terminal.
  bool writes_to_stdout = false;
};

}  // namespace detoast
