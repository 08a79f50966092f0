#include "connectors/postgres/capture/start.h"

#include <fmt/core.h>

#include <algorithm>

#include "connectors/postgres/capture/preflight.h"
#include "connectors/postgres/capture/publication.h"
#include "processor/log.h"

namespace detoast::postgres {
namespace {

std::vector<CatalogTable> resolve_tables(Connection& sql, const CaptureOptions& options) {
  std::vector<CatalogTable> found;
  for (const std::string& name : options.tables) {
    CatalogTable table = resolve_table(sql, name);
    if (std::ranges::count(found, table.oid, &CatalogTable::oid) == 0) found.push_back(std::move(table));
  }
  return found;
}

/// The steps of a start, in order.
class Starter {
 public:
  Starter(Connection& sql, const CaptureOptions& options, const Resume& resume, const StopFlag& stop)
      : sql_(sql),
        options_(options),
        resume_(resume),
        stop_(stop),
        replication_(options.dsn, Connection::Mode::replication, stop),
        slot_(read_free_slot(sql, options.slot, stop)) {
    start_.origin = Origin::identify(replication_);
    if (const auto note = resume.notes.find(Origin::note_name); note != resume.notes.end()) {
      earlier_ = Origin::parse(note->second);
      start_.position = resume.checkpoint.value();
    }
  }

  /// Runs before anything is created, so that a refusal leaves the source as it was.
  void check_continuity(bool skip_backlog) {
    if (earlier_ && earlier_->database != start_.origin.database) {
      throw Error(ErrorKind::usage,
                  fmt::format("the state folder belongs to another pipeline, which reads the database {}, not {}",
                              earlier_->database, start_.origin.database),
                  "Give each pipeline a folder of its own");
    }
    const Result publication = sql_.query("SELECT oid FROM pg_publication WHERE pubname = $1", {options_.publication});
    const bool is_missing = publication.rows() == 0;
    const bool was_replaced = earlier_ && (is_missing || publication.oid(0, 0) != earlier_->publication);
    // pgoutput cannot decode changes with a publication that is younger than they are.
    skips_backlog_ = skip_backlog || (slot_ && is_missing);
    std::string gap = explain_gap();
    if (gap.empty() && was_replaced) {
      gap = fmt::format(
          "the publication {} is not the one that the state was read through: it was made again, or --publication "
          "differs",
          options_.publication);
    }
    if (gap.empty() && skips_backlog_) {
      gap = fmt::format("the slot {} is older than the publication {}, so its changes cannot be decoded", options_.slot,
                        options_.publication);
      // Nothing has gone out yet, and the snapshot will have every row.
      if (!earlier_ && options_.snapshot) return log::warn(gap + "; the snapshot takes their place");
    }
    if (gap.empty()) return;
    if (!options_.accept_gap) throw gap_error(gap);
    log::warn(gap + "; going on without the lost changes and the stored values");
    start_.has_gap = true;
  }

  void prepare(const std::vector<CatalogTable>& found) {
    for (const CatalogTable& table : found) {
      const TableIdentity identity(start_.origin.database, table.schema, table.name, options_.topic_prefix);
      const bool was_captured = resume_.notes.contains(std::string(table_note_prefix) + identity.id);
      if (was_captured && !start_.has_gap) warn_unless_published(sql_, options_.publication, table.schema, table.name);
    }
    start_.origin.publication = prepare_publication(sql_, options_.publication, found, options_.reads_tables);
    if (slot_ && slot_->is_lost) {
      sql_.query("SELECT pg_drop_replication_slot($1)", {options_.slot});
      slot_.reset();
    }
    if (!slot_) {
      log::info(fmt::format("creating the slot {}, which waits for open transactions", options_.slot));
      const NewSlot slot = create_slot(replication_, options_.slot, false);
      start_.position = {number(slot.start), 0};
      open_view(slot);
    } else if (skips_backlog_) {
      start_.position = {number(open_temporary_view()), 0};
    } else if (!earlier_ || start_.has_gap) {
      start_.position = {number(slot_->confirmed), 0};
    }
  }

  void add_table(const CatalogTable& found, CapturedTables& tables) {
    CapturedTable& table =
        tables.emplace_back(CapturedTable{{start_.origin.database, found.schema, found.name, options_.topic_prefix}});
    TableNote& note = table.note;
    const auto stored = resume_.notes.find(std::string(table_note_prefix) + table.identity.id);
    if (stored != resume_.notes.end()) note = TableNote::parse(stored->second);
    note.snapshot_is_done |= !options_.snapshot;
    const bool is_new = stored == resume_.notes.end() || start_.has_gap;
    if (is_new || !note.snapshot_is_done) note.oid = found.oid;
    if (!note.snapshot_is_done && !start_.snapshot) open_temporary_view();
    if (is_new) take_first_fingerprint(found, note);
    if (!note.snapshot_is_done) start_.snapshot->add(table);
  }

  CaptureStart finish(const CapturedTables& tables) {
    for (const auto& [name, bytes] : resume_.notes) {
      if (!name.starts_with(table_note_prefix)) continue;
      const std::string id = name.substr(table_note_prefix.size());
      const auto has_id = [&](const CapturedTable& table) { return table.identity.id == id; };
      if (std::ranges::none_of(tables, has_id)) start_.dropped_tables.push_back(id);
    }
    return std::move(start_);
  }

 private:
  std::string explain_gap() {
    if (slot_ && slot_->is_lost) {
      return fmt::format("the slot {} is lost: the source has removed WAL that it needed", options_.slot);
    }
    if (!earlier_) return {};
    const Lsn position{start_.position.major};
    if (std::string why = start_.origin.explain_break(*earlier_, position, replication_); !why.empty()) return why;
    if (!slot_) return fmt::format("the slot {} no longer exists", options_.slot);
    if (slot_->confirmed <= position) return {};
    return fmt::format(
        "the slot {} has advanced to {}, past the state's position {}: another program has read it, or "
        "the state is an old copy",
        options_.slot, to_string(slot_->confirmed), to_string(position));
  }

  void open_view(const NewSlot& slot) {
    view_lsn_ = slot.start;
    start_.snapshot = std::make_unique<SnapshotReader>(options_, slot, Lsn{start_.position.major}, stop_);
  }

  Lsn open_temporary_view() {
    const std::string name = "detoast_snapshot_" + replication_.query("SELECT pg_backend_pid()").string(0, 0);
    open_view(create_slot(replication_, name, true));
    return view_lsn_;
  }

  // A fingerprint from after the stream's start may hide changes that the stream has yet to pass.
  void take_first_fingerprint(const CatalogTable& found, TableNote& note) {
    Lsn read_at = view_lsn_;
    if (start_.snapshot) {
      note.fingerprint = start_.snapshot->fingerprint(found.oid);
    } else {
      note.fingerprint = Fingerprint::of(found, read_membership(sql_, found, options_.publication));
      read_at = parse_lsn(sql_.query("SELECT pg_current_wal_insert_lsn()").text(0, 0));
    }
    note.suspect = {.all = number(read_at) > start_.position.major &&
                           !is_settled_before_slot(sql_, found, options_.publication, options_.slot)};
    note.suspect_until = read_at;
  }

  Connection& sql_;
  const CaptureOptions& options_;
  const Resume& resume_;
  const StopFlag& stop_;
  Connection replication_;
  std::optional<Slot> slot_;
  std::optional<Origin> earlier_;
  bool skips_backlog_ = false;
  Lsn view_lsn_{};
  CaptureStart start_;
};

}  // namespace

Error gap_error(const std::string& cause) {
  return {ErrorKind::failed, cause,
          "Changes are lost to this pipeline. To forget the stored values and go on without them, start it once with "
          "--accept-gap"};
}

CaptureStart start_capture(Connection& sql, const CaptureOptions& options, const Resume& resume, bool skip_backlog,
                           CapturedTables& tables, const StopFlag& stop) {
  check_server(sql);
  const std::vector<CatalogTable> found = resolve_tables(sql, options);
  Starter starter(sql, options, resume, stop);
  starter.check_continuity(skip_backlog);
  starter.prepare(found);
  for (const CatalogTable& table : found) starter.add_table(table, tables);
  return starter.finish(tables);
}

}  // namespace detoast::postgres
