#pragma once

#include "connectors/kit/backfill/backfiller.h"
#include "connectors/mysql/capture/chunks.h"

namespace detoast::mysql {

/// Reads the tables without a key, one after the other. Such a table cannot be read in chunks, so one query reads it.
/// The snapshot is opened first. Its rows go out once the stream has come to it, unless a change of the table that it
/// may not have seen has come by then: it is then opened anew.
class KeylessSnapshots {
 public:
  /// All must outlive this.
  KeylessSnapshots(const Server& server, const CaptureOptions& options, const Place& head, CapturedTables& tables,
                   Backfiller& backfiller)
      : server_(server), options_(options), head_(head), tables_(tables), backfiller_(backfiller) {}

  bool is_idle() const;
  bool is_sending() const { return scan_.has_value(); }
  /// Call it for each batch. Returns true if it has added items, and the stream must stand still.
  bool takes_turn(Batch& batch);
  /// For each change of a table that awaits its snapshot.
  void see(const CapturedTable& table, const LogPlace& place);
  std::optional<Lsn> high_watermark() const;
  /// Call it between transactions, once the stream is there.
  void close_window(Batch& batch);

 private:
  void open(CapturedTable& table, Batch& batch);
  void try_again();
  void add_rows(Batch& batch);
  void finish(CapturedTable& table, Batch& batch);

  const Server& server_;
  const CaptureOptions& options_;
  const Place& head_;
  CapturedTables& tables_;
  Backfiller& backfiller_;

  std::optional<Connection> sql_;
  CapturedTable* table_ = nullptr;
  std::uint64_t alterations_ = 0;
  std::optional<OpenedTable> opened_;
  std::optional<TableScan> scan_;
  /// The last batch may point into it.
  bool has_sent_all_ = false;
  std::int64_t time_us_ = 0;
  int tries_ = 0;
  std::chrono::steady_clock::time_point not_before_;
};

}  // namespace detoast::mysql
