#pragma once

#include <chrono>
#include <deque>
#include <future>
#include <map>
#include <memory>

#include "connectors/kit/backfill/chunk_source.h"

namespace detoast {

struct BackfillOptions {
  /// How much of a table is read at once. Two such chunks of each reader can be in memory.
  std::size_t chunk_bytes = 0;
  /// A table that cannot be read ends the run, and is not tried again.
  bool fails_if_unreadable = false;
  /// Only for a sink that applies changes to rows.
  ReadSinkKeys read_sink_keys;
};

/// Carries out the tables' backfills between the changes of the stream. A chunk goes through three steps:
///
/// 1. It is read, on a thread of its own. The stream stands still, so the snapshot can be checked against all that it
///    has passed. That makes the snapshot the low watermark.
/// 2. Its window is open: the stream runs up to the high watermark, and changes are applied to the chunk.
/// 3. Its rows go out, and then the notes that move the backfill on. The next chunk is read meanwhile.
///
/// With several readers, the chunks of different tables go through each step together, and share the highest of their
/// watermarks.
///
/// A look and a pruning go through the same steps, with a chunk that has no rows.
///
/// A row that moves to another key while the table is scanned may land where the scan has been, so it is read by key.
class Backfiller {
 public:
  /// The source must outlive this. Tables join by reconsider().
  Backfiller(ChunkSource& source, BackfillOptions options);

  bool is_idle() const { return active_.empty() && leaving_.empty(); }

  /// Call it first for each batch. Returns true if the stream must stand still, having added rows or waited for them.
  bool takes_turn(Batch& batch, bool within_transaction, std::chrono::milliseconds wait);
  /// How long the stream should wait for input, where the loop would for `wait`.
  std::chrono::milliseconds patience(std::chrono::milliseconds wait) const;

  /// Follows the change that is the batch's last item. It may fill that, and add notes that share its position.
  void see(BackfilledTable& table, Batch& batch);
  void see_truncate(const BackfilledTable& table, const Event& event);

  /// Of the open windows, if there are any.
  std::optional<Lsn> high_watermark() const;
  /// Call it between transactions, once the stream is there. The stream must then stand still until takes_turn().
  void close_window(Batch& batch, Lsn previous_end);

  /// False while rows are going out.
  bool can_be_changed() const { return leaving_.empty(); }
  /// Call it for each table at the start, and after its backfill has been changed from outside.
  void reconsider(BackfilledTable& table);

 private:
  using Clock = std::chrono::steady_clock;

  struct Step {
    BackfilledTable* table = nullptr;
    std::unique_ptr<Chunk> chunk;
    bool ends_backfill = false;
  };

  struct Reading {
    BackfilledTable* table;
    std::future<ChunkAnswer> answer;
    /// For a pruning.
    std::vector<std::string> next_place;
  };

  /// The sink can be asked for its keys only while it has all items so far.
  void start_reading(bool may_ask_sink);
  void start_reading(BackfilledTable& table, ChunkKind kind);
  void take_answer(Reading& reading);
  void accept(BackfilledTable& table, std::unique_ptr<Chunk> chunk);
  /// The table's chunk, if its window is open.
  Chunk* window_of(const BackfilledTable& table) const;
  void drop_window(const BackfilledTable& table);
  void finish_chunk(Step step, Batch& batch);
  void release();
  void pause();
  void follow_move(BackfilledTable& table, const Event& event, bool is_unseen, bool is_in_chunk);
  void add_rows(Batch& batch);

  ChunkSource& source_;
  BackfillOptions options_;
  /// The tables with a backfill, in the order in which they are served.
  std::vector<BackfilledTable*> active_;

  std::vector<Step> windows_;
  std::deque<Step> leaving_;
  CaptureFacts leaving_facts_;
  /// The last batch may point into it.
  Step left_;

  /// For each table that has had a chunk. It follows the size of the rows.
  std::map<const BackfilledTable*, std::size_t> max_rows_;
  bool has_read_keys_ = false;
  Clock::time_point not_before_;
  std::chrono::milliseconds pause_{};
  /// Last, so that they are waited for before anything that they use goes.
  std::vector<Reading> readings_;
};

}  // namespace detoast
