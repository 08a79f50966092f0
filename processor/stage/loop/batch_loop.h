#pragma once

#include <chrono>
#include <cstdint>
#include <exception>
#include <optional>
#include <span>

#include "processor/stage/loop/committer.h"
#include "processor/stage/loop/delivery.h"

namespace detoast {

/// Moves events from a source through the stage to a sink. The next batch is filled while the last one commits.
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

  using Close = Committer::Close;

  StageOptions stage_options();
  bool try_to_run();
  void start();
  void pump();
  void use_pause();
  void commit_all();
  void process(std::span<Item> items);
  bool handle(std::span<Item> items);
  Outcome apply_with_lookups(std::span<Item> items);
  void look_up(std::span<Item> items);
  void retry_in_place(const std::function<void()>& query);
  void check_rules();
  void carry_out_requests();
  void follow_hangups();
  void pass_on_backfills();
  void close_batch(Close how);
  void finish();
  void save_progress();
  void save_progress_if_possible();
  void save_gap(const Gap& gap);
  void back_off(const Error& error);

  LoopParts parts_;
  LoopOptions options_;
  StagedState state_;
  Stage stage_;
  Batch batch_;
  Arena looked_up_;
  Tally tally_;
  RuleCheck own_rule_check_{options_.unchecked_rules, 1};
  GaugeUpdater gauges_{parts_.board, tally_, parts_.source};
  Committer committer_{parts_, options_, state_, tally_, gauges_};
  Delivery delivery_{parts_, options_, stage_, committer_, tally_};

  /// False while the state, the sink and the checkpoint disagree, in the middle of an item or a commit.
  bool consistent_ = true;
  bool has_started_ = false;
  bool stopping_ = false;
  /// Why the run must end, once the events before the one at fault are out.
  std::optional<Error> failure_;
  std::chrono::milliseconds retry_delay_{};
  unsigned hangups_ = 0;
  Clock::time_point began_ = Clock::now();
};

}  // namespace detoast
