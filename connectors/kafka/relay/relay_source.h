#pragma once

#include <chrono>
#include <deque>
#include <optional>

#include "connectors/kafka/relay/end_offsets.h"
#include "connectors/kafka/relay/handoff_timeout.h"
#include "connectors/kafka/relay/lane_reader.h"
#include "connectors/kafka/relay/membership.h"
#include "processor/model/requests.h"
#include "processor/model/source.h"

namespace detoast::kafka {

/// Reads this instance's share of a group's input. It goes with a RelaySink, which commits the offsets.
class RelaySource final : public Source, public WaitingItems {
 public:
  /// The store is the loop's. Requests go to the whole group from here, so the loop must not take them, and one
  /// worker is enough to send them: the others get null.
  RelaySource(RelayOptions options, Store& store, Requests* requests, const StopFlag& stop);

  /// There is one from the first rewind() on, unless that has thrown.
  Session& session() { return run_->session; }

  Checkpoint rewind(const Resume& resume) override;
  bool read(Batch& batch, std::chrono::milliseconds wait) override;
  void acknowledge(const Checkpoint& /*checkpoint*/) override {}
  void stop(const Item* /*failed*/) override { stopped_ = true; }
  std::string locate(const Item& item) const override { return locate_record(item); }
  void report(SourceGauges& gauges) const override;

  void pause(const Item& item, std::string_view handoff) override { session().lanes.wait(item, handoff); }
  void resume(std::string_view handoff) override { session().lanes.resume(handoff); }
  Admission admit(const Item& item) override { return InputRecord::of(item).lane->admit(item); }

 private:
  using Clock = std::chrono::steady_clock;

  /// What is made anew after an error.
  struct Run {
    Run(const RelayOptions& options, Store& store, Pace& pace, const StopFlag& stop, bool is_first)
        : session(options, store, pace, stop, is_first) {}

    Session session;
    Membership membership{session};
    HandoffTimeout handoff_timeout{session};
    HoleFinder holes{session.access, session.options.names.group(), session.cluster, session.consumer};
    /// The lanes have been given the forget requests before this offset.
    std::int64_t ordered_end = 0;
    /// No record is read until the shared topic has been, up to here.
    std::int64_t requests_end = 0;
  };

  void count_fence();
  void watch_membership();
  bool send_requests();
  bool add_forgets(Batch& batch);

  RelayOptions options_;
  Store& store_;
  Requests* requests_;
  const StopFlag& stop_;
  LaneReader reader_;
  Pace pace_{options_.output_queue_bytes};
  std::optional<Run> run_;
  std::optional<EndOffsets> end_offsets_;
  std::deque<Clock::time_point> fenced_at_;
  Clock::time_point requests_seen_at_;
  /// The waits that were given up since it last had its partitions.
  unsigned stalls_ = 0;
  bool has_connected_ = false;
  bool stopped_ = false;
};

}  // namespace detoast::kafka
