#pragma once

#include <chrono>
#include <future>
#include <memory>

#include "connectors/kit/backfill/chunk_source.h"

namespace detoast {

struct BackfillOptions {
  /// How much of a table is read at once. Two such chunks can be in memory.
  std::size_t chunk_bytes = 0;
  /// A table that cannot be read ends the run, and is not tried again.
  bool fails_if_unreadable = false;
};

/// Carries out the tables' backfills between the changes of the stream. A chunk goes through three steps:
///
/// 1. It is read, on a thread of its own. The stream stands still, so the snapshot can be checked against all that it
///    has passed. That makes the snapshot the low watermark.
/// 2. Its window is open: the stream runs up to the high watermark, and changes are applied to the chunk.
/// 3. Its rows go out, and then the notes that move the backfill on. The next chunk is read meanwhile.
///
/// A row that moves to another key while the table is scanned may land where the scan has been, so it is read by key.
class Backfiller {
 public:
  /// The source must outlive this. Tables join by reconsider().
  Backfiller(ChunkSource& source, BackfillOptions options);

  bool is_idle() const { return active_.empty() && !leaving_.chunk; }

  /// Call it first for each batch. Returns true if the stream must stand still, having added rows or waited for them.
  bool takes_turn(Batch& batch, bool within_transaction, std::chrono::milliseconds wait);
  /// How long the stream should wait for input, where the loop would for `wait`.
  std::chrono::milliseconds patience(std::chrono::milliseconds wait) const;

  /// Follows the change that is the batch's last item. It may fill that, and add notes that share its position.
  void see(BackfilledTable& table, Batch& batch);
  void see_truncate(const BackfilledTable& table, const Event& event);

  /// Of the open window, if there is one.
  std::optional<Lsn> high_watermark() const;
  /// Call it between transactions, once the stream is there. The stream must then stand still until takes_turn().
  void close_window(Batch& batch, Lsn previous_end);

  /// False while rows are going out.
  bool can_be_changed() const { return !leaving_.chunk; }
  /// Call it for each table at the start, and after its backfill has been changed from outside.
  void reconsider(BackfilledTable& table);

 private:
  using Clock = std::chrono::steady_clock;

  struct Step {
    BackfilledTable* table = nullptr;
    std::unique_ptr<Chunk> chunk;
    bool ends_backfill = false;
  };

  void start_reading();
  void take_answer(BackfilledTable& table);
  void accept(BackfilledTable& table, std::unique_ptr<Chunk> chunk);
  void release();
  void pause();
  void follow_move(BackfilledTable& table, const Event& event, bool is_unseen, bool is_in_chunk);
  void add_rows(Batch& batch);

  ChunkSource& source_;
  BackfillOptions options_;
  /// The tables with a backfill, in the order in which they are served.
  std::vector<BackfilledTable*> active_;

  Step window_;
  Step leaving_;
  CaptureFacts leaving_facts_;
  /// The last batch may point into it.
  Step left_;

  /// It follows the size of the rows.
  std::size_t max_rows_;
  bool has_read_keys_ = false;
  Clock::time_point not_before_;
  std::chrono::milliseconds pause_{};
  BackfilledTable* being_read_ = nullptr;
  /// Last, so that it is waited for before anything that it uses goes.
  std::future<ChunkAnswer> answer_;
};

}  // namespace detoast
