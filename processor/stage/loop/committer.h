#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <utility>

#include "processor/stage/loop/gauge_updater.h"
#include "processor/stage/loop/loop_parts.h"

namespace detoast {

/// Decides when a batch closes, and commits it in this order: the sink; the state with the source's position, in one
/// write; the source. So the state is never ahead of the sink, and the source never discards what the state lacks.
///
/// The sink and the state may each do their step in the background, while the next batch is filled. One commit ends
/// before the next begins.
class Committer {
 public:
  using Clock = std::chrono::steady_clock;

  enum class Close : std::uint8_t {
    overlapped,  ///< The commit may go on after close(), and is then ended by follow() or settle().
    whole,
    stopped,   ///< The run ends here, before its source has.
    finished,  ///< The source has ended.
  };

  Committer(const LoopParts& parts, const LoopOptions& options, StagedState& state, Tally& tally, GaugeUpdater& gauges)
      : parts_(parts), options_(options), state_(state), tally_(tally), gauges_(gauges) {}

  /// Forgets the open batch, and a commit that has failed.
  void abandon() {
    batch_ = {};
    commit_ = {};
  }
  /// Goes on from the state's `checkpoint`. The sink has everything up to `delivered` already.
  void start(const Checkpoint& checkpoint, const Checkpoint& delivered);
  /// True if the item is to update the state, but the sink has it.
  bool is_replay(const Item& item) const { return item.position && item.position <= delivered_; }

  /// Call it before anything is done that has to be committed.
  void open() {
    if (!batch_.opened_at) batch_.opened_at = Clock::now();
  }
  /// The same for carrying out a request, which is settled with the batch.
  void open_for_request();
  void add_output(std::size_t bytes) { batch_.output_bytes += bytes; }
  void add_note(const Note& note);
  /// The item is done, so its note and its position belong to the batch.
  void add(const Item& item);

  bool is_open() const { return batch_.opened_at.has_value(); }
  /// False right after an item that shares its position with the next.
  bool may_close() const { return !batch_.shares_position; }
  /// True if the batch has reached its size, or the end of a transaction that the sink was waiting for.
  bool is_due() const;
  /// When the open batch closes even though input is waiting.
  Clock::time_point deadline() const;
  bool is_old() const { return is_open() && Clock::now() >= deadline(); }
  /// How long the next read may wait for input.
  std::chrono::milliseconds patience() const;

  /// For a batch that is due. It is closed, unless that costs more than moving its staged state to disk.
  void make_room();
  void close(Close how);
  /// Takes the commit that is under way through the steps that have ended, waiting at most `wait` for the sink.
  void follow(std::chrono::milliseconds wait = {});
  /// Waits until no commit is under way.
  void settle();
  bool is_settled() const { return commit_.step == Step::none; }
  bool awaits_sink() const { return commit_.step == Step::sink; }
  /// True once the sink has failed in a commit. Nothing can be committed after that, until abandon().
  bool has_failed() const { return commit_.step == Step::failed; }
  /// True if a batch has been committed since the last call.
  bool take_progress() { return std::exchange(has_progressed_, false); }

 private:
  struct OpenBatch {
    /// Absent if everything is committed.
    std::optional<Clock::time_point> opened_at;
    std::size_t output_bytes = 0;
    /// Those of the last item.
    bool within_transaction = false;
    bool shares_position = false;
    /// The sink would not commit inside a source transaction, so the batch closes as soon as that ends.
    bool awaits_transaction_end = false;
    /// The sink would not commit yet, and nothing has come since.
    bool is_put_off = false;
  };

  enum class Step : std::uint8_t { none, sink, state, failed };

  struct RunningCommit {
    /// What it waits for.
    Step step = Step::none;
    Checkpoint checkpoint;
    Clock::time_point began;
    bool is_overlapped = false;
    bool has_requests = false;
  };

  void mark_checkpoint();
  void begin_commit(Close how, Clock::time_point began);
  void follow_sink(std::chrono::milliseconds wait);
  void follow_state(bool wait);

  const LoopParts& parts_;
  const LoopOptions& options_;
  StagedState& state_;
  Tally& tally_;
  GaugeUpdater& gauges_;

  OpenBatch batch_;
  Checkpoint checkpoint_;
  /// What the sink already had when the source last started.
  Checkpoint delivered_;
  RunningCommit commit_;
  bool has_taken_requests_ = false;
  /// The sink's step of the last commit.
  struct {
    Clock::time_point began, ended;
  } last_commit_;
  bool has_progressed_ = false;
};

}  // namespace detoast
