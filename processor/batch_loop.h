#pragma once

#include <chrono>
#include <cstdint>
#include <exception>
#include <optional>
#include <span>

#include "detoast/error.h"
#include "processor/catalog.h"
#include "processor/lookup.h"
#include "processor/meter.h"
#include "processor/requests.h"
#include "processor/sink.h"
#include "processor/source.h"
#include "processor/stage.h"
#include "processor/stop_flag.h"
#include "processor/tally.h"

namespace detoast {

/// What happens to an event that cannot be filled. One that cannot be read stops the run unless it is dead-lettered.
enum class OnMiss : std::uint8_t { keep, stop, dead_letter };

struct LoopOptions {
  /// The loop sets `look_up` and `stop_on_miss` itself.
  StageOptions stage;
  OnMiss on_miss = OnMiss::keep;
  /// A batch closes when its output and staged state reach this size, or at this age.
  std::size_t batch_bytes = std::size_t{8} << 20U;
  std::chrono::milliseconds batch_age{200};
  /// How many bytes of output count as one. Staged state is held several times over, but a sink may hold output once.
  std::size_t output_discount = 1;
  /// Commit the state only if the source ends by itself.
  bool all_or_nothing = false;
  /// For a sink whose transactions time out, since a lookup can take any time.
  bool commit_before_lookups = false;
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
};

/// Moves events from a source through the stage to a sink. It commits in this order: the sink; the state with the
/// source's position, in one write; the source. So the state is never ahead of the sink, and the source never discards
/// what the state lacks. While input is waiting, the next batch is filled during the state's write.
///
/// It alone decides what is retried: every ErrorKind::transient once the source has started.
class BatchLoop {
 public:
  BatchLoop(const LoopParts& parts, LoopOptions options);

  /// Returns true if the source ended by itself, false after a stop request. Before it throws for an event, it
  /// delivers and commits the events before that one.
  bool run();
  const Tally& tally() const { return tally_; }
  bool has_started() const { return has_started_; }

 private:
  using Clock = std::chrono::steady_clock;

  enum class Close : std::uint8_t {
    overlapped,  ///< The state's write, and what follows it, may be left to end_commit().
    whole,
    last,
  };

  void start();
  void pump();
  std::chrono::milliseconds patience() const;
  void process(std::span<Item> items);
  bool handle(std::span<Item> items);
  Outcome apply_with_lookups(std::span<Item> items);
  void retry_in_place(const std::function<void()>& query);
  bool deliver(const Item& item);
  void check_rules();
  bool reject(const Item& item, const std::string& reason, const std::string& fix);
  void take_note(const Note& note);
  void carry_out_requests();
  void pass_on_backfills();
  bool must_close() const;
  void mark_checkpoint();
  void close_batch(Close how);
  void commit_state(Close how);
  void end_commit(bool wait);
  void finish();
  void save_progress();
  void save_gap(const Gap& gap);
  void back_off(const Error& error);

  LoopParts parts_;
  LoopOptions options_;
  StagedState state_;
  Stage stage_;
  Batch batch_;
  Arena looked_up_;
  Tally tally_;
  Meter meter_{parts_.board, tally_, parts_.source};

  Checkpoint checkpoint_;
  /// What the sink already had when the source last started.
  Checkpoint delivered_;
  /// What the source is told once the state's write ends; absent if none is under way.
  std::optional<Checkpoint> committing_;
  bool has_taken_requests_ = false;
  /// When the open batch began; absent if everything is committed.
  std::optional<Clock::time_point> opened_at_;
  struct {
    Clock::time_point began, ended;
  } last_commit_;
  std::size_t output_bytes_ = 0;
  bool within_transaction_ = false;
  /// The last item shares its position with the next, so the batch may not close.
  bool is_between_positions_ = false;
  /// The sink would not commit inside a source transaction, so the batch closes as soon as that ends.
  bool awaits_transaction_end_ = false;
  /// False while the state, the sink and the checkpoint disagree, in the middle of an item or a commit.
  bool consistent_ = true;
  bool has_started_ = false;
  bool stopping_ = false;
  /// Why the run must end, once the events before the one at fault are out.
  std::optional<Error> failure_;
  std::chrono::milliseconds retry_delay_{};
  Clock::time_point began_ = Clock::now();
};

}  // namespace detoast
