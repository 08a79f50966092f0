#include "connectors/postgres/capture/snapshot_reader.h"

#include <fmt/core.h>

#include <utility>

#include "processor/base/log.h"

namespace detoast::postgres {

SnapshotReader::SnapshotReader(const CaptureOptions& options, const NewSlot& slot, Lsn stream_start,
                               const StopFlag& stop)
    : connection_(options.dsn, Connection::Mode::sql, stop),
      publication_(options.publication),
      lsn_(slot.start),
      exact_from_{stream_start < slot.start ? slot.start : Lsn{}} {
  const Result row = connection_.query(
      fmt::format("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET TRANSACTION SNAPSHOT '{}';"
                  "SELECT (extract(epoch FROM now()) * 1000000)::bigint, pg_snapshot_xmax(pg_current_snapshot())",
                  slot.snapshot));
  time_us_ = row.integer(0, 0);
  xid_ = static_cast<std::uint32_t>(row.integer(0, 1));
}

CatalogTable SnapshotReader::table_as_of_snapshot(Oid oid) {
  std::optional<CatalogTable> table = read_table(connection_, oid);
  if (!table) throw Error(ErrorKind::transient, "a table was dropped while capture was starting");
  return std::move(*table);
}

Fingerprint SnapshotReader::fingerprint(Oid table) {
  const CatalogTable found = table_as_of_snapshot(table);
  return Fingerprint::of(found, read_membership(connection_, found, publication_));
}

void SnapshotReader::add(CapturedTable& table) {
  TableScan scan(connection_, types_, table_as_of_snapshot(table.note.oid), table.identity, publication_);
  table.backfill.cancel();
  if (!scan.layout.key.empty()) {
    table.backfill.start_scan(true);
    table.backfill.signature = key_signature(scan.table);
  }
  parts_.push_back({&table, std::move(scan)});
}

void SnapshotReader::lock_tables() {
  for (Part& part : parts_) {
    if (!part.scan.lock(connection_))
      throw Error(ErrorKind::transient, "a table was altered while its snapshot was starting");
  }
  for (auto part = parts_.rbegin(); part != parts_.rend(); ++part) {
    part->is_last = true;
    if (connection_.query(part->scan.select() + " LIMIT 1").rows() > 0) break;
  }
  is_locked_ = true;
}

SnapshotPlace SnapshotReader::place_of_row(const Part& part) const {
  if (!next_row_ && part.is_last) return SnapshotPlace::last;
  if (!has_rows_) return SnapshotPlace::first;
  if (!next_row_) return SnapshotPlace::last_of_table;
  return part.rows == 0 ? SnapshotPlace::first_of_table : SnapshotPlace::middle;
}

bool SnapshotReader::read(Batch& batch) {
  if (next_part_ == parts_.size()) return false;
  if (!is_locked_) lock_tables();
  Part& part = parts_[next_part_];
  const TableScan& scan = part.scan;
  if (!std::exchange(is_streaming_, true)) {
    connection_.stream(scan.select() + (scan.layout.key.empty() ? "" : " ORDER BY " + scan.key_list()));
    // The first row may have to wait for a sort.
    batch.wants_commit = true;
    return true;
  }
  if (part.rows == 0) next_row_ = connection_.next_row();
  for (; next_row_ && !batch.is_full(); ++part.rows, has_rows_ = true) {
    values_.clear();
    copy_row(*next_row_, batch.arena(), values_);
    next_row_.reset();
    next_row_ = connection_.next_row();
    Event& event =
        add_read_row(scan.layout, values_, {.lsn = lsn_, .xid = xid_, .snapshot = place_of_row(part)}, batch);
    event.small_means_inline = scan.small_means_inline();
    event.commit_time_us = time_us_;
    event.read_at = exact_from_;
  }

  CapturedTable& table = *part.captured;
  table.backfill.rows_read = part.rows;
  if (!next_row_) {
    log::info(fmt::format("read the {} rows of {}", part.rows, scan.table.label()));
    table.note.snapshot_is_done = true;
    table.add_note(batch, {}, false);
    table.backfill.cancel();
    is_streaming_ = false;
    ++next_part_;
  } else if (table.backfill.scan) {
    table.backfill.advance(scan.key_of(values_), {});
  }
  table.add_backfill_notes(batch, false);
  return true;
}

}  // namespace detoast::postgres
