#pragma once

#include <deque>

#include "connectors/postgres/backfill/backfill.h"
#include "connectors/postgres/capture/table_scan.h"
#include "connectors/postgres/capture/table_watch.h"
#include "processor/store.h"

namespace detoast::postgres {

/// Some rows of a table, as one snapshot saw them. The stream's changes that the snapshot did not see are applied to
/// them, so that at the high watermark they are the rows of that point in the log.
class Chunk {
 public:
  explicit Chunk(TableScan table_scan) : scan(std::move(table_scan)) {}

  void append(const Result& row);
  std::size_t rows() const { return is_gone_.size(); }
  std::size_t size_bytes() const;
  std::span<const pgoutput::TupleValue> row(std::size_t index) const;

  /// True if the event has the chunk's columns and key, in any order.
  bool fits(const Event& event) const;
  /// Applies a change that fits(), and fills what it withholds, in `arena`. Returns true if its row stays in the chunk.
  bool apply(Event& event, Arena& arena);
  void truncate() { is_gone_.assign(rows(), true); }

  /// Adds the next rows, which live as long as the chunk. Returns true once all have been added.
  bool add_rows(const RowChange& detail, Batch& batch);

  TableScan scan;
  CatalogReading reading;
  /// As pg_current_snapshot() prints it.
  std::string snapshot;
  std::int64_t time_us = 0;
  /// Every transaction that the snapshot saw commits before this.
  Lsn high_watermark{};
  /// The wanted keys that it answers.
  Backfill::Keys keys;
  /// For a range: its last key, the scan's, and whether the scan ends here.
  Names last_key;
  Names until;
  bool is_range = false;
  bool ends_scan = false;

 private:
  std::size_t width() const { return scan.layout.columns.size(); }
  void build_index();

  Arena arena_;
  std::vector<pgoutput::TupleValue> values_;
  std::vector<bool> is_gone_;
  /// Rows by their present key; made at the first change.
  std::optional<StringMap<std::size_t>> index_;
  std::size_t next_row_ = 0;
};

}  // namespace detoast::postgres
