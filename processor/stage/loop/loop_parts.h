#pragma once

#include <chrono>
#include <cstdint>
#include <vector>

#include "processor/base/stop_flag.h"
#include "processor/model/catalog.h"
#include "processor/model/lookup.h"
#include "processor/model/requests.h"
#include "processor/model/sink.h"
#include "processor/model/source.h"
#include "processor/stage/loop/gauges.h"
#include "processor/stage/loop/rule_check.h"
#include "processor/stage/loop/tap.h"
#include "processor/stage/stage.h"

namespace detoast {

/// What happens to an event that cannot be filled. One that cannot be read stops the run unless it is dead-lettered.
enum class OnMiss : std::uint8_t { keep, stop, dead_letter };

struct LoopOptions {
  /// The loop sets `look_up` and `stop_on_miss` itself.
  StageOptions stage;
  OnMiss on_miss = OnMiss::keep;
  /// The sink applies changes to rows, and so stores no marker. Only the output that it says it holds closes a batch.
  bool sink_has_rows = false;
  /// A batch closes when its output and staged state reach this size.
  std::size_t batch_bytes = std::size_t{8} << 20U;
  /// The sink bounds the output that it holds, so only staged state counts, up to half of that size.
  bool sink_streams = false;
  /// A batch also closes at an age between these, which follows what a commit costs.
  std::chrono::milliseconds min_batch_age{200};
  std::chrono::milliseconds max_batch_age{2000};
  /// Commit the state only if the source ends by itself.
  bool all_or_nothing = false;
  /// The sink's transactions time out, so a batch must close at its age even during a lookup.
  bool has_timed_transactions = false;
  /// Very long values are stored in pieces. The sink must keep no changelog.
  bool splits_values = false;
  /// Retry outages even before the source has started.
  bool waits_to_start = false;
  /// Options that name tables and columns. Those that match none that has had a row are warned of.
  std::vector<ColumnRules> unchecked_rules;
};

struct LoopParts {
  Source& source;
  Sink& sink;
  Store& store;
  const StopFlag& stop;
  Lookup* lookup = nullptr;
  Requests* requests = nullptr;
  Catalog* catalog = nullptr;
  GaugeBoard* board = nullptr;
  /// Parts of the source, if it has them. One that redelivers must have `waiting`.
  WaitingItems* waiting = nullptr;
  BackfillSource* backfills = nullptr;
  /// For loops that share an input. It stands in for their `unchecked_rules`.
  RuleCheck* rule_check = nullptr;
  /// Is shown each event that goes to the sink.
  Tap* tap = nullptr;
};

}  // namespace detoast
