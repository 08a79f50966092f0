#pragma once

#include <map>
#include <optional>

#include "connectors/kafka/relay/handoff_timeout.h"
#include "connectors/kafka/relay/lane_reader.h"
#include "connectors/kafka/tables/partition_note.h"

namespace detoast::kafka {

/// Reads all partitions of the input, from the offsets that a table sink has. It joins no group. Where the state is
/// behind the sink, the records in between go only into the state.
class TopicSource final : public Source, public WaitingItems {
 public:
  /// A partition as the sink has it, with what is not committed yet.
  struct Place {
    std::string note_name;
    PartitionNote note;
    /// The sink has not been given that note.
    bool is_unsaved = false;
  };

  /// The store is the loop's. The loop must not take the requests itself.
  TopicSource(RelayOptions options, Store& store, Requests& requests, const StopFlag& stop);

  /// These two are there from the first rewind() on.
  Place& place_of(const Lane& lane) { return places_.at(&lane); }
  std::map<const Lane*, Place>& places() { return places_; }

  void keep_in_touch() { run_->cluster.keep_in_touch(); }

  Checkpoint rewind(const Resume& resume) override;
  bool read(Batch& batch, std::chrono::milliseconds wait) override;
  void acknowledge(const Checkpoint& /*checkpoint*/) override {}
  void stop(const Item* /*failed*/) override { is_stopped_ = true; }
  std::string locate(const Item& item) const override { return locate_record(item); }
  void report(SourceGauges& gauges) const override;

  Admission admit(const Item& item) override;
  void pause(const Item& item, std::string_view handoff) override;
  void resume(std::string_view handoff) override { run_->lanes.resume(handoff); }

 private:
  /// What is made anew after an error.
  struct Run {
    Run(const RelayOptions& options, const StopFlag& stop);

    const Access access;
    Cluster cluster;
    Consumer consumer;
    Lanes lanes;
    HandoffTimeout handoff_timeout;
    HoleFinder holes;
    /// The partition count of each input.
    std::map<std::string, std::int32_t> inputs;
    std::chrono::steady_clock::time_point listed_at;
    bool has_given_scopes = false;
    bool has_taken_requests = false;
  };

  std::map<std::string, std::int32_t> list_inputs();
  void open_lane(const Partition& partition, const std::shared_ptr<const Route>& route, std::int64_t start,
                 std::int64_t end, const Resume& resume);
  bool add_forgets(Batch& batch);
  bool is_at_end() const;

  RelayOptions options_;
  Store& store_;
  Requests& requests_;
  const StopFlag& stop_;
  LaneReader reader_;
  std::optional<Run> run_;
  std::map<const Lane*, Place> places_;
  /// For --exit-at-end: where the input ended when the run began.
  std::optional<std::map<Partition, std::int64_t>> ends_;
  bool has_connected_ = false;
  bool is_stopped_ = false;
};

}  // namespace detoast::kafka
