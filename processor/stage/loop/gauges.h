#pragma once

#include <array>
#include <chrono>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "processor/model/source.h"
#include "processor/stage/loop/tally.h"

namespace detoast {

/// How long commits have taken.
struct CommitTimes {
  static constexpr std::array<double, 8> bounds_s{0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30};

  void add(double seconds) {
    for (std::size_t i = 0; i < bounds_s.size(); ++i) within.at(i) += seconds <= bounds_s.at(i) ? 1 : 0;
    ++count;
    total_s += seconds;
  }

  /// How many took at most each bound.
  std::array<std::uint64_t, bounds_s.size()> within{};
  std::uint64_t count = 0;
  double total_s = 0;
};

/// A batch loop's condition. It holds no row value.
struct Gauges {
  using Clock = std::chrono::system_clock;
  /// A loop is `finished` once it has delivered all of a source that ends.
  enum class Phase : std::uint8_t { starting, running, retrying, stopping, finished };

  Phase phase = Phase::starting;
  /// Why it is retrying.
  std::string problem;
  /// When the loop last came round.
  Clock::time_point seen_at = Clock::now();
  /// All changes that were committed before this have been handled; absent until that is known.
  std::optional<Clock::time_point> current_as_of;
  bool is_caught_up = false;
  SourceGauges source;
  /// Events of this run, committed or not.
  std::uint64_t handled = 0;
  /// Of this run, as far as it has committed.
  Counts counts;
  TableCounts tables;
  CommitTimes commits;
  std::uint64_t retries = 0;
};

/// The condition of several loops that share one input. The one that is worst off decides.
Gauges combined(std::vector<Gauges> loops);

/// Where a loop leaves its gauges for other threads.
class GaugeBoard {
 public:
  void post(const Gauges& gauges) {
    const std::lock_guard lock(mutex_);
    gauges_ = gauges;
  }
  Gauges read() const {
    const std::lock_guard lock(mutex_);
    return gauges_;
  }

 private:
  mutable std::mutex mutex_;
  Gauges gauges_;
};

}  // namespace detoast
