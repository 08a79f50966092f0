#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include "processor/stage/loop/gauge_updater.h"
#include "processor/stage/loop/loop_parts.h"

namespace detoast {

/// Decides when a batch closes, and commits it in this order: the sink; the state with the source's position, in one
/// write; the source. So the state is never ahead of the sink, and the source never discards what the state lacks.
class Committer {
 public:
  using Clock = std::chrono::steady_clock;

  enum class Close : std::uint8_t {
    overlapped,  ///< The state's write, and what follows it, may be left to end_commit().
    whole,
    stopped,   ///< The run ends here, before its source has.
    finished,  ///< The source has ended.
  };

  Committer(const LoopParts& parts, const LoopOptions& options, StagedState& state, Tally& tally, GaugeUpdater& gauges)
      : parts_(parts), options_(options), state_(state), tally_(tally), gauges_(gauges) {}

  /// Forgets the open batch.
  void abandon() { batch_ = {}; }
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
  bool is_old() const { return is_open() && Clock::now() - *batch_.opened_at >= options_.batch_age; }
  /// How long the next read may wait for input.
  std::chrono::milliseconds patience() const;

  void close(Close how);
  /// Acknowledges an overlapped commit if the state's write has ended, or with `wait` once it has.
  void end_commit(bool wait);
  /// How many batches have been committed.
  std::uint64_t commits() const { return commits_; }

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
  };

  void mark_checkpoint();
  void commit_state(Close how);

  const LoopParts& parts_;
  const LoopOptions& options_;
  StagedState& state_;
  Tally& tally_;
  GaugeUpdater& gauges_;

  OpenBatch batch_;
  Checkpoint checkpoint_;
  /// What the sink already had when the source last started.
  Checkpoint delivered_;
  /// What the source is told once the state's write ends; absent if none is under way.
  std::optional<Checkpoint> committing_;
  bool has_taken_requests_ = false;
  struct {
    Clock::time_point began, ended;
  } last_commit_;
  std::uint64_t commits_ = 0;
};

}  // namespace detoast
