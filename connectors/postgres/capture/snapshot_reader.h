#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "connectors/postgres/capture/captured_table.h"
#include "connectors/postgres/capture/options.h"
#include "connectors/postgres/capture/slot.h"
#include "connectors/postgres/capture/table_scan.h"

namespace detoast::postgres {

/// Reads tables as a new slot's snapshot sees them, a row at a time. It goes in key order and keeps its place in each
/// table's Backfill, so that a backfill can go on from there.
class SnapshotReader {
 public:
  /// Imports the snapshot, which the slot's connection need not keep afterwards. If the stream starts before it, its
  /// values are exact only for the transactions that follow it.
  SnapshotReader(const CaptureOptions& options, const NewSlot& slot, Lsn stream_start, const StopFlag& stop);

  /// The table's fingerprint as of the snapshot.
  Fingerprint fingerprint(Oid table);
  /// Queues the table's rows.
  void add(CapturedTable& table);

  /// Adds rows and notes. Returns false, adding nothing, when all tables are done.
  bool read(Batch& batch);

 private:
  struct Part {
    CapturedTable* captured;
    TableScan scan;
    std::uint64_t rows = 0;
    /// No later table has a row.
    bool is_last = false;
  };

  CatalogTable table_as_of_snapshot(Oid oid);
  void lock_tables();
  SnapshotPlace place_of_row(const Part& part) const;

  Connection connection_;
  std::string publication_;
  Types types_;
  Lsn lsn_;
  ReadPoint exact_from_;
  std::int64_t time_us_ = 0;
  std::uint32_t xid_ = 0;
  std::deque<Part> parts_;
  std::size_t next_part_ = 0;
  /// Read ahead, to tell a table's last row.
  std::optional<Result> next_row_;
  std::vector<pgoutput::TupleValue> values_;
  bool has_rows_ = false;
  bool is_locked_ = false;
  bool is_streaming_ = false;
};

}  // namespace detoast::postgres
