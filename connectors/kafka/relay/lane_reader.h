#pragma once

#include <deque>
#include <functional>

#include "connectors/kafka/relay/hole_finder.h"
#include "connectors/kafka/relay/lanes.h"
#include "connectors/kafka/relay/record_decoder.h"
#include "processor/model/source.h"

namespace detoast::kafka {

/// Makes the items of a batch out of what the lanes hold, and what their consumer has fetched.
class LaneReader {
 public:
  LaneReader(DecoderOptions options, registry::Registry* schemas) : decoder_(std::move(options), schemas) {}

  /// Ends the life of the last batch's records.
  void clear() { records_.clear(); }
  /// Adds the lanes' orders to forget.
  void add_forgets(Batch& batch, Lanes& lanes);
  /// Adds records, waiting at most `wait` for the first unless more are about to come.
  void add_records(Batch& batch, Lanes& lanes, Consumer& consumer, HoleFinder& holes, std::chrono::milliseconds wait);

 private:
  void add_held(Batch& batch, Lanes& lanes);
  void add_fetched(Batch& batch, Lanes& lanes, Consumer& consumer, HoleFinder& holes, std::chrono::milliseconds wait);

  RecordDecoder decoder_;
  std::deque<InputRecord> records_;
  /// The last read added items, and took all that had come.
  bool ran_dry_ = false;
};

/// As Source::report, for lanes of which there is at least one.
void report_lanes(const Lanes& lanes, const Consumer& consumer, SourceGauges& gauges);
/// As Source::locate.
std::string locate_record(const Item& item);

}  // namespace detoast::kafka
