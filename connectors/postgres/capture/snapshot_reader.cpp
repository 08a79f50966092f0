#include "connectors/postgres/capture/snapshot_reader.h"

#include <fmt/core.h>

#include <utility>

#include "processor/log.h"

namespace detoast::postgres {

SnapshotReader::SnapshotReader(const CaptureOptions& options, const NewSlot& slot, Lsn stream_start,
                               const StopFlag& stop)
    : connection_(options.dsn, Connection::Mode::sql, stop),
      publication_(options.publication),
      lsn_(slot.start),
      exact_from_{stream_start < slot.start ? slot.start : Lsn{}} {
  time_us_ = connection_
                 .query(fmt::format("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET TRANSACTION SNAPSHOT '{}';"
                                    "SELECT (extract(epoch FROM now()) * 1000000)::bigint",
                                    slot.snapshot))
                 .integer(0, 0);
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
  Part part{&table, table_as_of_snapshot(table.note.oid)};
  const Membership membership = read_membership(connection_, part.table, publication_);
  std::string list;
  for (const std::string& name : membership.columns) {
    const CatalogColumn& column = *part.table.column(name);
    part.layout.columns.push_back({name, column.type, types_.describe(connection_, column.type, column.modifier)});
    list += (list.empty() ? "" : ", ") + quote_name(name);
  }
  part.layout.table = &table.identity;
  part.layout.set_key(part.table.row_key());
  part.layout.hides_columns = membership.columns.size() < part.table.columns.size();
  part.sql = fmt::format("SELECT {} FROM {} WHERE {}", list, part.table.from_sql(),
                         membership.row_filter.empty() ? "true" : membership.row_filter);
  parts_.push_back(std::move(part));
}

// A table that is rewritten after the snapshot was taken looks empty in it, and one that is renamed or has lost a
// partition is not what its name reads. The locks prevent that from now on; the check covers the time before.
void SnapshotReader::lock_tables() {
  const Error changed(ErrorKind::transient, "a table was altered while its snapshot was starting");
  for (Part& part : parts_) {
    try {
      connection_.query(part.sql + " LIMIT 0");
    } catch (const ServerError& error) {
      if (error.is("42P01") || error.is("42703")) throw Error(changed);
      throw;
    }
    Names leaves;
    Names files;
    for (const CatalogRelation& leaf : part.table.leaves) {
      leaves.push_back(to_string(leaf.oid));
      files.push_back(to_string(leaf.file));
    }
    const Result row = connection_.query(
        R"(SELECT $3::regclass = $4::oid AND NOT bool_or(pg_relation_filenode(oid) IS DISTINCT FROM file
                    OR oid <> $4 AND $4 NOT IN (SELECT relid FROM pg_partition_ancestors(oid))) IS TRUE,
                  coalesce(sum(pg_relation_size(nullif(reltoastrelid, 0))), 0) = 0
             FROM unnest($1::oid[], $2::oid[]) l(oid, file) JOIN pg_class USING (oid))",
        {array_literal(leaves), array_literal(files), part.table.sql(), to_string(part.table.oid)});
    if (!row.flag(0, 0)) throw Error(changed);
    part.has_nothing_out_of_line = row.flag(0, 1);
  }
  is_locked_ = true;
}

bool SnapshotReader::read(Batch& batch, std::deque<RowChange>& details) {
  if (next_part_ == parts_.size()) return false;
  if (!is_locked_) lock_tables();
  Part& part = parts_[next_part_];
  if (!std::exchange(is_streaming_, true)) connection_.stream(part.sql);
  while (!batch.is_full()) {
    const std::optional<Result> row = connection_.next_row();
    if (!row) {
      log::info(fmt::format("read the {} rows of {}", part.rows, part.table.label()));
      part.captured->note.snapshot_is_done = true;
      part.captured->add_note(batch, {}, false);
      is_streaming_ = false;
      ++next_part_;
      break;
    }
    ++part.rows;
    add_row(part, *row, batch, details);
  }
  return true;
}

void SnapshotReader::add_row(const Part& part, const Result& row, Batch& batch, std::deque<RowChange>& details) const {
  const TableLayout& layout = part.layout;
  Item& item = batch.add();
  item.detail = static_cast<const RowChange*>(&details.emplace_back(RowChange{.layout = &layout, .lsn = lsn_}));
  Event& event = item.event;
  layout.describe(event);
  event.op = Op::snapshot;
  event.commit_time_us = time_us_;
  event.read_at = exact_from_;
  event.small_means_inline = part.has_nothing_out_of_line && !layout.hides_columns;
  for (std::size_t i = 0; i < layout.columns.size(); ++i) {
    const int column = static_cast<int>(i);
    const std::string_view text = batch.arena().copy(row.text(0, column));
    event.cells.push_back(layout.cell(i, row.is_null(0, column) ? Presence::null : Presence::present, text));
    item.size_bytes += text.size() + layout.columns[i].name.size();
  }
  if (!layout.key.empty()) {
    event.key = make_row_key(layout, batch.arena(), [&](std::size_t column) { return event.cells[column].bytes; });
  }
  batch.account(item);
}

}  // namespace detoast::postgres
