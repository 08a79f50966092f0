#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "connectors/postgres/capture/captured_table.h"
#include "connectors/postgres/capture/options.h"
#include "connectors/postgres/capture/slot.h"

namespace detoast::postgres {

/// Reads tables as a new slot's snapshot sees them, a row at a time.
class SnapshotReader {
 public:
  /// Imports the snapshot, which the slot's connection need not keep afterwards. If the stream starts before it, its
  /// values are exact only for the transactions that follow it.
  SnapshotReader(const CaptureOptions& options, const NewSlot& slot, Lsn stream_start, const StopFlag& stop);

  /// The table's fingerprint as of the snapshot.
  Fingerprint fingerprint(Oid table);
  /// Queues the table's rows.
  void add(CapturedTable& table);

  /// Adds rows, and after each table's last its note. Returns false, adding nothing, when all tables are done.
  bool read(Batch& batch, std::deque<RowChange>& details);

 private:
  struct Part {
    CapturedTable* captured;
    CatalogTable table;
    std::string sql;
    TableLayout layout;
    bool has_nothing_out_of_line = false;
    std::uint64_t rows = 0;
  };

  CatalogTable table_as_of_snapshot(Oid oid);
  void lock_tables();
  void add_row(const Part& part, const Result& row, Batch& batch, std::deque<RowChange>& details) const;

  Connection connection_;
  std::string publication_;
  Types types_;
  Lsn lsn_;
  Horizon exact_from_;
  std::int64_t time_us_ = 0;
  std::deque<Part> parts_;
  std::size_t next_part_ = 0;
  bool is_locked_ = false;
  bool is_streaming_ = false;
};

}  // namespace detoast::postgres
