#pragma once

#include "processor/gauges.h"
#include "processor/source.h"

namespace detoast {

/// Keeps a batch loop's gauges, and posts them a few times a second.
class Meter {
 public:
  /// Without a `board` nothing is posted.
  Meter(GaugeBoard* board, const Tally& tally, const Source& source) : board_(board), tally_(tally), source_(source) {}

  /// Posts at once.
  void enter(Gauges::Phase phase, std::string problem = {});
  /// A read's items have been handled.
  void handled(std::span<const Item> items);
  void committed(std::chrono::duration<double> took) { gauges_.commits.add(took.count()); }

 private:
  void post();

  GaugeBoard* board_;
  const Tally& tally_;
  const Source& source_;
  Gauges gauges_;
  std::chrono::steady_clock::time_point posted_at_;
};

}  // namespace detoast
