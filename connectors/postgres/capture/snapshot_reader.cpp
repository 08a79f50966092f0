#include "connectors/postgres/capture/snapshot_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "connectors/postgres/capture/further_readers.h"
#include "processor/base/codes.h"
#include "processor/base/counted.h"
#include "processor/base/joined.h"
#include "processor/base/log.h"
#include "processor/base/problems.h"

namespace detoast::postgres {
namespace {

// A table's first row may have to wait for a sort, and the loop must be able to commit meanwhile.
constexpr std::chrono::milliseconds first_row_wait{100};

// So many are locked by one statement. After so many a reader gives up its locks on their indexes and TOAST relations.
constexpr std::size_t tables_at_once = 100;

constexpr const char* own_search_path = "SET LOCAL search_path = ''";

std::string import_snapshot_sql(std::string_view name) {
  return fmt::format("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET TRANSACTION SNAPSHOT '{}';", name);
}

}  // namespace

SnapshotReader::SnapshotReader(const CaptureOptions& options, const NewSlot& slot, Lsn stream_start,
                               std::vector<Oid> tables, const StopFlag& stop)
    : options_(options),
      stop_(stop),
      oids_(std::move(tables)),
      lsn_(slot.start),
      exact_from_{stream_start < slot.start ? slot.start : Lsn{}} {
  readers_.push_back({options.connect(Connection::Mode::sql, stop)});
  const Result row = first_connection().query(
      import_snapshot_sql(slot.snapshot) +
      "SELECT (extract(epoch FROM now()) * 1000000)::bigint, pg_snapshot_xmax(pg_current_snapshot())");
  time_us_ = row.integer(0, 0);
  xid_ = static_cast<std::uint32_t>(row.integer(0, 1));
}

const PublishedTable& SnapshotReader::table_as_of_snapshot(Oid oid) {
  for (PublishedTable& table :
       read_published_tables(first_connection(), std::exchange(oids_, {}), options_.publication))
    catalog_.try_emplace(table.oid, std::move(table));
  const auto found = catalog_.find(oid);
  if (found == catalog_.end()) throw Error(ErrorKind::transient, "a table was dropped while capture was starting");
  return found->second;
}

Fingerprint SnapshotReader::fingerprint(Oid table) {
  const PublishedTable& found = table_as_of_snapshot(table);
  return Fingerprint::of(found, found.membership);
}

void SnapshotReader::add(CapturedTable& table) {
  TableScan scan(first_connection(), types_, table_as_of_snapshot(table.note.oid), table.identity, options_);
  table.backfill.cancel();
  const auto& queries = options_.settings->snapshot.queries;
  const auto query = queries.find(table.identity.label);
  if (options_.can_scan(scan.table) && !scan.layout.key.empty() && query == queries.end()) {
    table.backfill.start_scan(true);
    table.backfill.signature = key_signature(scan.table);
  }
  parts_.push_back({&table, std::move(scan), query == queries.end() ? "" : query->second});
}

// The user's names need the role's search path, which stays until the query has run.
std::string SnapshotReader::prepare_query(Connection& connection, const Part& part) {
  connection.query("SET LOCAL search_path TO DEFAULT");
  return part.scan.select_from(connection, part.query);
}

void SnapshotReader::lock_some(std::size_t first, std::size_t count) {
  std::vector<TableScan*> scans;
  for (std::size_t i = first; i < first + count; ++i) scans.push_back(&parts_[i].scan);
  if (!lock_all(first_connection(), scans))
    throw Error(ErrorKind::transient, "a table was altered while its snapshot was starting");
  const auto has_rows = [](const TableScan* scan) { return fmt::format("EXISTS ({})", scan->select()); };
  const Result row = first_connection().query("SAVEPOINT looking; SELECT " + joined(scans, ", ", has_rows));
  first_connection().query("ROLLBACK TO looking; RELEASE looking");
  for (std::size_t i = 0; i < count; ++i) parts_[first + i].has_rows = row.flag(0, static_cast<int>(i));
}

void SnapshotReader::lock_tables() {
  catalog_.clear();
  for (std::size_t first = 0; first < parts_.size(); first += tables_at_once)
    lock_some(first, std::min(tables_at_once, parts_.size() - first));
  for (Part& part : parts_) {
    if (!part.query.empty()) {
      const std::string query = prepare_query(first_connection(), part);
      part.has_rows = first_connection().query(fmt::format("SELECT EXISTS ({})", query)).flag(0, 0);
      first_connection().query(own_search_path);
    }
    unfinished_parts_with_rows_ += part.has_rows ? 1 : 0;
  }
  is_locked_ = true;
}

void SnapshotReader::add_readers() {
  const std::size_t wanted = std::min(options_.readers, unfinished_parts_with_rows_);
  if (wanted <= 1) return;
  const std::string snapshot = first_connection().query("SELECT pg_export_snapshot()").string(0, 0);
  for (Connection& connection : connect_further_readers(options_, wanted - 1, stop_)) {
    connection.query(import_snapshot_sql(snapshot) + "SET LOCAL lock_timeout = '100ms'");
    readers_.push_back({std::move(connection)});
  }
}

// A further reader's lock would queue behind an ALTER that waits for the first reader's, and the snapshot would never
// end. So it gives up, and leaves the table to the first.
void SnapshotReader::hand_out_tables() {
  for (auto reader = readers_.begin(); reader != readers_.end() && next_part_ < parts_.size();) {
    if (reader->part != nullptr) {
      ++reader;
      continue;
    }
    const TableScan& scan = parts_[next_part_].scan;
    const std::string query = scan.select() + (scan.layout.key.empty() ? "" : " ORDER BY " + scan.key_list());
    if (reader->tables_begun++ % tables_at_once == 0)
      reader->connection.query(reader->tables_begun == 1 ? "SAVEPOINT reading" : "ROLLBACK TO reading");
    try {
      if (reader != readers_.begin()) reader->connection.query(query + " LIMIT 0");
    } catch (const ServerError& error) {
      if (!error.is(lock_not_available)) throw;
      log::warn(fmt::format("a statement is waiting to lock {}, so the snapshot goes on with fewer connections",
                            scan.table.label()));
      reader = readers_.erase(reader);
      continue;
    }
    reader->part = &parts_[next_part_++];
    reader->connection.stream(reader->part->query.empty() ? query : prepare_query(reader->connection, *reader->part));
  }
}

SnapshotReader::Reader* SnapshotReader::find_ready_reader() {
  std::vector<Reader*> busy;
  for (Reader& reader : readers_) {
    if (reader.part != nullptr) busy.push_back(&reader);
  }
  for (const std::chrono::milliseconds wait : {std::chrono::milliseconds(0), first_row_wait / std::ssize(busy)}) {
    for (std::size_t i = 0; i < busy.size(); ++i) {
      Reader* const reader = busy[turn_++ % busy.size()];
      if (reader->connection.has_answer(wait)) return reader;
    }
  }
  return nullptr;
}

SnapshotPlace SnapshotReader::place_of_row(const Reader& reader) const {
  if (!reader.next_row && unfinished_parts_with_rows_ == 1) return SnapshotPlace::last;
  if (!has_rows_) return SnapshotPlace::first;
  if (!reader.next_row) return SnapshotPlace::last_of_table;
  return reader.part->rows == 0 ? SnapshotPlace::first_of_table : SnapshotPlace::middle;
}

bool SnapshotReader::read(Batch& batch) {
  if (finished_parts_ == parts_.size()) return false;
  if (!is_locked_) {
    lock_tables();
    add_readers();
  }
  hand_out_tables();
  if (Reader* const reader = find_ready_reader()) add_rows(*reader, batch);
  return true;
}

void SnapshotReader::add_rows(Reader& reader, Batch& batch) {
  Part& part = *reader.part;
  const TableScan& scan = part.scan;
  if (part.rows == 0) reader.next_row = reader.connection.next_row();
  // No row replaces what an earlier snapshot has left in the sink.
  if (part.rows == 0 && options_.keeps_copy && !scan.layout.has_unique_key()) {
    Event& event = batch.add().event;
    scan.layout.describe(event);
    event.op = Op::truncate;
    event.capture = {.lsn = lsn_, .snapshot = SnapshotPlace::first_of_table};
  }
  for (; reader.next_row && !batch.is_full(); ++part.rows, has_rows_ = true) {
    take_row(std::move(*reader.next_row), batch.arena(), values_);
    reader.next_row.reset();
    reader.next_row = reader.connection.next_row();
    Event& event =
        add_read_row(scan.layout, values_, {.lsn = lsn_, .xid = xid_, .snapshot = place_of_row(reader)}, batch);
    event.small_means_inline = scan.small_means_inline();
    event.commit_time_us = time_us_;
    event.read_at = exact_from_;
    if (!part.query.empty()) event.capture.purpose = Purpose::send;
  }

  CapturedTable& table = *part.captured;
  table.backfill.rows_read = part.rows;
  if (!reader.next_row) {
    problems::resolve(codes::values_may_differ, table.identity.label);
    log::info_about(table.identity.label, fmt::format("read {} of {}", counted(part.rows, "row"), scan.table.label()));
    table.note.snapshot_is_done = true;
    table.add_note(batch, {}, false);
    table.backfill.cancel();
    if (!part.query.empty()) reader.connection.query(own_search_path);
    if (!part.query.empty() && !scan.layout.key.empty()) table.backfill.start_scan(false, true);
    reader.part = nullptr;
    ++finished_parts_;
    unfinished_parts_with_rows_ -= part.has_rows ? 1 : 0;
  } else if (table.backfill.scan) {
    table.backfill.advance(scan.key_of(values_), {});
  }
  table.add_backfill_notes(batch, false);
}

}  // namespace detoast::postgres
