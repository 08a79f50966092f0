#pragma once

#include <deque>

#include "connectors/postgres/capture/captured_table.h"
#include "connectors/postgres/capture/chunk_reader.h"
#include "connectors/postgres/capture/copy_watch.h"
#include "connectors/postgres/capture/streamed_transactions.h"

namespace detoast::postgres {

/// Postgres's side of a backfill.
class PostgresChunks final : public ChunkSource {
 public:
  PostgresChunks(const CaptureOptions& options, Connection& sql, CopyWatch& copies, const StopFlag& stop)
      : options_(options), copies_(copies), stop_(stop), streamed_(sql) {
    readers_.emplace_back(options, stop);
  }

  std::size_t open_readers(std::size_t wanted) override;
  void see(const Event& event) override { streamed_.add(event.capture.xid); }
  std::function<ChunkAnswer()> prepare_read(const BackfilledTable& table, ChunkOrder order,
                                            std::size_t reader) override;
  void open_window(const BackfilledTable& table, Chunk& chunk) override;
  bool is_current(const BackfilledTable& table, Chunk& chunk) override;
  void close_window(BackfilledTable& table, const Chunk& chunk, Batch& batch) override;

  StreamedTransactions& streamed() { return streamed_; }

 private:
  const CaptureOptions& options_;
  CopyWatch& copies_;
  const StopFlag& stop_;
  StreamedTransactions streamed_;
  std::deque<ChunkReader> readers_;
  /// The most that the server has been asked for.
  std::size_t tried_readers_ = 1;
};

}  // namespace detoast::postgres
