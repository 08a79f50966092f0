#pragma once

#include "processor/model/source.h"
#include "processor/stage/loop/gauges.h"

namespace detoast {

/// Keeps a batch loop's gauges, and posts them a few times a second.
class GaugeUpdater {
 public:
  /// Without a `board` nothing is posted.
  GaugeUpdater(GaugeBoard* board, const Tally& tally, const Source& source)
      : board_(board), tally_(tally), source_(source) {}

  /// Posts at once.
  void enter(Gauges::Phase phase, std::string problem = {});
  /// A read's items have been handled.
  void handled(std::span<const Item> items);
  /// True if the last read that had no item found the source with nothing more to give.
  bool is_caught_up() const { return gauges_.is_caught_up || gauges_.source.has_no_share; }
  void committed(std::chrono::duration<double> took);

 private:
  void post();
  void post_if_due();

  GaugeBoard* board_;
  const Tally& tally_;
  const Source& source_;
  Gauges gauges_;
  std::chrono::steady_clock::time_point posted_at_;
};

}  // namespace detoast
