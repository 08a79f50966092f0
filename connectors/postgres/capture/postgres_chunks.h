#pragma once

#include "connectors/postgres/capture/captured_table.h"
#include "connectors/postgres/capture/chunk_reader.h"
#include "connectors/postgres/capture/streamed_transactions.h"

namespace detoast::postgres {

/// Postgres's side of a backfill.
class PostgresChunks final : public ChunkSource {
 public:
  PostgresChunks(const CaptureOptions& options, Connection& sql, const StopFlag& stop)
      : streamed_(sql), reader_(options, stop) {}

  void see(const Event& event) override { streamed_.add(event.capture.xid); }
  std::function<ChunkAnswer()> prepare_read(const BackfilledTable& table, ChunkOrder order) override;
  void open_window(const BackfilledTable& table) override;
  bool is_current(const BackfilledTable& table, const Chunk& chunk) override;
  void close_window(BackfilledTable& table, const Chunk& chunk, Batch& batch) override;

  StreamedTransactions& streamed() { return streamed_; }

 private:
  StreamedTransactions streamed_;
  ChunkReader reader_;
  /// The table's count of checks when the window opened.
  std::uint64_t checks_ = 0;
};

}  // namespace detoast::postgres
