#pragma once

#include <chrono>
#include <map>
#include <string>

#include "connectors/kafka/client/consumer.h"
#include "connectors/kafka/relay/local_state.h"
#include "processor/base/task.h"

namespace detoast::kafka {

/// Catches the store up with changelogs, a step at a time. It can be given up after any step.
class Restore {
 public:
  struct Task {
    std::string scope;
    /// How far the store is.
    LocalMark mark;
    std::int64_t end = 0;
  };

  /// The tasks are by changelog partition.
  Restore(const Access& access, const ConsumerOptions& options, Store& store, std::map<Partition, Task> tasks);

  /// Returns true once the store has all.
  bool step(std::chrono::milliseconds wait);
  /// How many offsets it has yet to read.
  std::int64_t remaining() const;

 private:
  using Clock = std::chrono::steady_clock;

  Consumer consumer_;
  Store& store_;
  std::map<Partition, Task> tasks_;
  std::int64_t total_;
  detoast::Task shown_;
  std::uint64_t bytes_ = 0;
  Clock::time_point began_ = Clock::now();
};

}  // namespace detoast::kafka
