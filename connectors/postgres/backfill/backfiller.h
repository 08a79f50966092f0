#pragma once

#include <chrono>
#include <future>
#include <memory>

#include "connectors/postgres/backfill/chunk_reader.h"
#include "connectors/postgres/backfill/streamed_transactions.h"
#include "connectors/postgres/capture/captured_table.h"

namespace detoast::postgres {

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
  Backfiller(const CaptureOptions& options, Connection& sql, CapturedTables& tables, const StopFlag& stop);

  bool is_idle() const { return active_.empty() && !leaving_.chunk; }

  /// Call it first for each batch. Returns true if the stream must stand still, having added rows or waited for them.
  bool takes_turn(Batch& batch, std::deque<RowChange>& details, bool within_transaction,
                  std::chrono::milliseconds wait);
  /// How long the stream should wait for input, where the loop would for `wait`.
  std::chrono::milliseconds patience(std::chrono::milliseconds wait) const;

  /// Follows the change that is the batch's last item. It may fill that, and add notes that share its position.
  void see(CapturedTable& table, RowChange& change, Batch& batch);
  void see_truncate(const CapturedTable& table, std::uint32_t xid);
  StreamedTransactions& streamed() { return streamed_; }

  /// Of the open window, if there is one.
  std::optional<Lsn> high_watermark() const;
  /// Call it between transactions, once the stream is there. The stream must then stand still until takes_turn().
  void close_window(Batch& batch, Lsn previous_end);

  /// False while rows are going out.
  bool can_be_changed() const { return !leaving_.chunk; }
  /// Call it after a table's backfill has been changed from outside.
  void reconsider(CapturedTable& table);

 private:
  using Clock = std::chrono::steady_clock;

  struct Step {
    CapturedTable* table = nullptr;
    std::unique_ptr<Chunk> chunk;
    bool ends_backfill = false;
  };

  void start_reading();
  void take_answer(CapturedTable& table);
  void accept(CapturedTable& table, std::unique_ptr<Chunk> chunk);
  void release();
  void pause();
  bool is_current(const Step& step);
  void follow_move(CapturedTable& table, const Event& event, bool is_unseen, bool is_in_chunk);
  void add_rows(Batch& batch, std::deque<RowChange>& details);

  const CaptureOptions& options_;
  StreamedTransactions streamed_;
  ChunkReader reader_;
  /// The tables with a backfill, in the order in which they are served.
  std::vector<CapturedTable*> active_;

  Step window_;
  /// The table's count of checks when the window opened.
  std::uint64_t checks_ = 0;
  Step leaving_;
  RowChange leaving_detail_;
  /// The last batch may point into it.
  Step left_;

  /// It follows the size of the rows.
  std::size_t max_rows_;
  bool has_read_keys_ = false;
  Clock::time_point not_before_;
  std::chrono::milliseconds pause_{};
  CapturedTable* being_read_ = nullptr;
  /// Last, so that it is waited for before anything that it uses goes.
  std::future<ChunkAnswer> answer_;
};

}  // namespace detoast::postgres
