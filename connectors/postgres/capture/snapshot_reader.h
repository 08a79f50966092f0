#pragma once

#include <deque>
#include <list>
#include <map>
#include <optional>
#include <vector>

#include "connectors/postgres/capture/captured_table.h"
#include "connectors/postgres/capture/options.h"
#include "connectors/postgres/capture/slot.h"
#include "connectors/postgres/capture/table_scan.h"

namespace detoast::postgres {

/// Reads tables as a new slot's snapshot sees them, a row at a time. It goes in key order and keeps its place in each
/// table's Backfill, so that a backfill can go on from there.
///
/// With several readers, each has a connection and streams one table after another. The server works on all of them at
/// once, and their batches take turns.
class SnapshotReader {
 public:
  /// Imports the snapshot, which the slot's connection need not keep afterwards. If the stream starts before it, its
  /// values are exact only for the transactions that follow it.
  /// `tables` are all that it may be asked about.
  SnapshotReader(const CaptureOptions& options, const NewSlot& slot, Lsn stream_start, std::vector<Oid> tables,
                 const StopFlag& stop);

  /// The table's fingerprint as of the snapshot.
  Fingerprint fingerprint(Oid table);
  /// Queues the table's rows.
  void add(CapturedTable& table);

  /// Adds rows and notes, or none if the server takes long. Returns false, adding nothing, when all tables are done.
  bool read(Batch& batch);

 private:
  struct Part {
    CapturedTable* captured;
    TableScan scan;
    /// Stands in for that of the scan, if the user has given one.
    std::string query;
    std::uint64_t rows = 0;
    bool has_rows = false;
  };

  struct Reader {
    Connection connection;
    /// Null between tables.
    Part* part = nullptr;
    /// Read ahead, to tell a table's last row.
    std::optional<Result> next_row;
    std::size_t tables_begun = 0;
  };

  Connection& first_connection() { return readers_.front().connection; }
  const PublishedTable& table_as_of_snapshot(Oid oid);
  void lock_tables();
  void lock_some(std::size_t first, std::size_t count);
  void add_readers();
  static std::string prepare_query(Connection& connection, const Part& part);
  void hand_out_tables();
  Reader* find_ready_reader();
  SnapshotPlace place_of_row(const Reader& reader) const;
  void add_rows(Reader& reader, Batch& batch);

  const CaptureOptions& options_;
  const StopFlag& stop_;
  /// The first holds the snapshot and the locks.
  std::list<Reader> readers_;
  std::vector<Oid> oids_;
  /// Read when it is first needed, and dropped once the tables are locked.
  std::map<Oid, PublishedTable> catalog_;
  Types types_;
  Lsn lsn_;
  ReadPoint exact_from_;
  std::int64_t time_us_ = 0;
  std::uint32_t xid_ = 0;
  std::deque<Part> parts_;
  std::size_t next_part_ = 0;
  std::size_t finished_parts_ = 0;
  std::size_t unfinished_parts_with_rows_ = 0;
  std::size_t turn_ = 0;
  std::vector<pgoutput::TupleValue> values_;
  bool has_rows_ = false;
  bool is_locked_ = false;
};

}  // namespace detoast::postgres
