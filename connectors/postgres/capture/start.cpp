#include "connectors/postgres/capture/start.h"

#include <fmt/core.h>

#include <set>

#include "connectors/postgres/capture/copy_watch.h"
#include "connectors/postgres/capture/ledger_entry.h"
#include "connectors/postgres/capture/publication.h"
#include "processor/base/log.h"

namespace detoast::postgres {
namespace {

constexpr std::string_view server_start_note = "server start";

std::optional<std::string> find_note(const Notes& notes, std::string_view prefix, const std::string& table_id) {
  const auto found = notes.find(std::string(prefix) + table_id);
  return found == notes.end() ? std::nullopt : std::optional(found->second);
}

/// The steps of a start, in order.
class Starter : StartParts {
 public:
  Starter(const StartParts& parts, const Continuity& continuity) : StartParts(parts), past_(continuity) {
    start_.origin = past_.origin;
    start_.position = past_.position.value_or(Position{});
    start_.forgets_values = past_.has_gap || past_.takes_over;
    start_.honours_sink_position = past_.honours_sink_position;
    start_.server_start = sql.query("SELECT pg_postmaster_start_time()").text(0, 0);
    start_.has_restarted =
        find_note(resume.notes, server_start_note, {}).value_or(start_.server_start) != start_.server_start;
    if (past_.takes_over && !past_.has_gap) {
      log::info(fmt::format("taking over at the sink's position {}, with no stored values",
                            to_string(Lsn{start_.position.major})));
    }
  }

  void publish(const std::vector<CatalogTable>& found) {
    for (const CatalogTable& table : found) {
      const std::string id = identity_of(table).id;
      const bool was_captured =
          find_note(resume.notes, table_note_prefix, id) || find_note(resume.sink.notes, read_note_prefix, id);
      if (was_captured && past_.position && !past_.has_gap &&
          warn_unless_published(sql, options.publication, table.schema, table.name)) {
        republished_.insert(id);
      }
    }
    if (takes_over_from_connector()) find_sent_tables(found);
    // A start that is refused must not leave a publication behind.
    if (!past_.slot) check_room_for_slot(sql, options.slot);
    warn_of_failing_writes(sql, options.publication, found);
    if (!publication_exists(sql, options.publication))
      options.record_creation(ledger_entry("publication", start_.origin.system_id, sql, options.publication));
    start_.origin.publication = prepare_publication(sql, options, found);
  }

  void prepare_slot() {
    if (past_.slot && past_.slot->is_lost) sql.query("SELECT pg_drop_replication_slot($1)", {options.slot});
    if (!past_.slot || past_.slot->is_lost) {
      log::info(fmt::format("creating the slot {}, which waits for open transactions", options.slot));
      options.record_creation(ledger_entry("slot", start_.origin.system_id, sql, options.slot));
      const NewSlot slot = create_slot(replication, options.slot, false);
      start_.position = {number(slot.start), 0};
      open_view(slot);
    } else if (past_.skips_backlog) {
      start_.position = {number(open_temporary_view()), 0};
    } else if (!past_.position || past_.has_gap) {
      start_.position = {number(past_.slot->confirmed), 0};
    }
  }

  void read_all_digests(const std::vector<CatalogTable>& found) {
    std::vector<Oid> oids;
    oids.reserve(found.size());
    for (const CatalogTable& table : found) oids.push_back(table.oid);
    if (options.keeps_copy) digests_ = read_digests(sql, oids, options.publication);
  }

  void add_table(const CatalogTable& found, CapturedTables& tables) {
    CapturedTable& table = tables.emplace_back(identity_of(found));
    const std::string& id = table.identity.id;
    TableNote& note = table.note;
    const std::optional<std::string> stored = find_note(resume.notes, table_note_prefix, id);
    if (stored) note = TableNote::parse(*stored);
    note.drifted.all |= past_.has_gap && !past_.sink_has_all;
    table.estimated_rows = found.estimated_rows();
    table.backfill = Backfill::load(resume.notes, id);
    table.told_to_sink = find_note(resume.sink.notes, read_note_prefix, id).value_or("");
    const bool was_read = note.snapshot_is_done && options.sends_snapshot();
    table.planned_oid = found.oid;
    table.can_scan = options.can_scan(found);
    const std::string drift = options.keeps_copy ? open_copy(found, table, stored.has_value()) : "";
    plan_reading(table, drift);
    if (was_read && options.keeps_copy && table.told_to_sink.empty() && !table.backfill.scan && note.snapshot_is_done) {
      log::warn_once(
          fmt::format("the rows of {} were read before this sink was in use; to copy them to it, run detoast backfill",
                      table.identity.label));
    }

    const bool is_new = !stored || start_.forgets_values;
    if (is_new || !note.snapshot_is_done) note.oid = found.oid;
    if (!note.snapshot_is_done && !start_.snapshot) open_temporary_view();
    if (is_new) take_first_fingerprint(found, note);
    if (note.snapshot_is_done) return;
    start_.snapshot->add(table);
    if (table.copy) table.copy->skips_before = view_lsn_;
  }

  CaptureStart finish(const CapturedTables& tables) {
    std::set<std::string_view> ids;
    for (const CapturedTable& table : tables) ids.insert(table.identity.id);
    const auto is_stale = [&](std::string_view name, std::string_view prefix) {
      return name.starts_with(prefix) && !ids.contains(name.substr(prefix.size()));
    };
    for (const auto& [name, bytes] : resume.notes) {
      const std::optional<std::string_view> backfilled = Backfill::table_of(name);
      if (backfilled ? !ids.contains(*backfilled) : is_stale(name, table_note_prefix))
        start_.stale_notes.push_back(name);
      if (!is_stale(name, table_note_prefix)) continue;
      log::warn_once(fmt::format("{} is no longer captured. The sink gets none of its changes from now on{}",
                                 name.substr(table_note_prefix.size()),
                                 options.keeps_copy ? "" : ", even if it is captured again later"));
    }
    for (const auto& [name, bytes] : resume.sink.notes) {
      if (is_stale(name, read_note_prefix) || is_stale(name, CopyNote::prefix)) start_.stale_sink_notes.push_back(name);
    }
    if (past_.has_gap) start_.stale_notes.emplace_back(Gap::note_name);
    if (past_.has_gap && !past_.sink_has_all) start_.stale_sink_notes.emplace_back(Landmark::note_name);
    const bool has_messages = options.settings->notices.sends_messages;
    const bool goes_on = !past_.has_gap && past_.landmark && past_.landmark->ends_at(start_.position) &&
                         past_.landmark->has_messages == has_messages;
    start_.landmark = goes_on ? *past_.landmark : Landmark::blank(start_.position);
    start_.landmark.has_messages = has_messages;
    return std::move(start_);
  }

 private:
  TableIdentity identity_of(const CatalogTable& table) const {
    return identify_table(start_.origin.database, table.schema, table.name);
  }

  bool takes_over_from_connector() const {
    return options.settings->snapshot.is_silent_on_takeover && past_.slot && !past_.position && !past_.skips_backlog &&
           !options.has_made(ledger_entry("slot", start_.origin.system_id, sql, options.slot));
  }

  // The ledger tells the tables that a first try has published from the connector's.
  void find_sent_tables(const std::vector<CatalogTable>& found) {
    log::info(fmt::format("taking over the slot {} at {}", options.slot, to_string(past_.slot->confirmed)));
    for (const CatalogTable& table : found) {
      const std::string id = identity_of(table).id;
      const std::string entry = ledger_entry("table", start_.origin.system_id, sql, id);
      if (!read_membership(sql, table, options.publication).is_published) options.record_creation(entry);
      if (!options.has_made(entry)) sent_by_connector_.insert(id);
    }
  }

  SnapshotSettings::Mode mode_of(const CapturedTable& table) const {
    using Mode = SnapshotSettings::Mode;
    const SnapshotSettings& snapshot = options.settings->snapshot;
    if (sent_by_connector_.contains(table.identity.id) && table.told_to_sink != rows_are_due) return Mode::silent;
    return snapshot.tables.empty() || snapshot.tables.matches(table.identity.label) ? snapshot.mode : Mode::never;
  }

  bool sends_again() const {
    using Again = SnapshotSettings::Again;
    const Again again = options.settings->snapshot.again;
    return again == Again::at_each_start ? !options.has_run : again == Again::after_gap && past_.has_gap;
  }

  /// Returns why a table sink may have other rows than the source; empty if there is no reason.
  std::string open_copy(const CatalogTable& found, CapturedTable& table, bool is_in_state) {
    const std::optional<std::string> stored = find_note(resume.sink.notes, CopyNote::prefix, table.identity.id);
    const TableDigest& digest = digests_[found.oid];
    const bool is_new = table.told_to_sink.empty();
    CopyNote& copy =
        table.copy.emplace(stored ? CopyNote::parse(*stored) : CopyNote{.announced_hash = is_new ? digest.hash : ""});
    const DriftEvidence before = std::exchange(
        copy.evidence, DriftEvidence::of(found, read_membership(sql, found, options.publication), digest));
    if (is_new) return {};
    if (past_.has_gap && !past_.sink_has_all) return "has lost changes";
    if (!is_in_state && !past_.slot && table.told_to_sink != rows_are_due) return "was copied through an earlier slot";
    if (republished_.contains(table.identity.id)) return "was out of the publication";
    return stored ? find_drift(before, copy.evidence) : "";
  }

  void plan_copy(CapturedTable& table, const std::string& drift) const {
    const std::string& told = table.told_to_sink;
    const bool is_new_order = orders_reading(told) && !(table.backfill.scan && table.backfill.scan->order == told);
    if (!table.can_scan) table.backfill.cancel();
    if (is_new_order || (!table.can_scan && told == rows_are_due)) table.read_again(told);
    if (!drift.empty()) start_reading_again(table, drift, options);
  }

  /// Leaves `snapshot_is_done` unset if the rows are to come from a snapshot, and not from a backfill or not at all.
  void plan_reading(CapturedTable& table, const std::string& drift) const {
    const bool has_key = table.can_scan;
    using Mode = SnapshotSettings::Mode;
    const SnapshotSettings& snapshot = options.settings->snapshot;
    const Mode mode = mode_of(table);
    // Only a snapshot can send the rows of the user's query.
    const bool can_scan = has_key && !snapshot.queries.contains(table.identity.label);
    Backfill& backfill = table.backfill;
    bool& is_done = table.note.snapshot_is_done;
    if (past_.takes_over) {
      backfill.cancel();
      if (table.told_to_sink == rows_are_due && can_scan) backfill.start_scan(false);
      is_done = table.told_to_sink == rows_are_read || backfill.scan;
      if (table.told_to_sink == rows_are_read && has_key && (mode != Mode::never || snapshot.is_silent_on_takeover))
        backfill.start_scan(false, true);
    }
    const bool is_unfinished = backfill.scan && backfill.scan->is_initial;
    if (is_unfinished && mode != Mode::initial) backfill.cancel();
    if ((is_unfinished || !is_done) && mode == Mode::silent && has_key) backfill.start_scan(false, true);
    // Rows may have moved unseen.
    if (backfill.is_pending() && past_.has_gap) backfill.start_scan(false, backfill.is_silent());
    if (mode == Mode::initial && (republished_.contains(table.identity.id) || (is_done && sends_again()))) {
      if (can_scan) backfill.start_scan(false);
      is_done &= can_scan || !sends_again();
    }
    is_done |= mode != Mode::initial;
    if (table.copy) plan_copy(table, drift);

    // A snapshot of a table that appears during a run would hold up the others.
    const bool has_exact_view = start_.snapshot && number(view_lsn_) == start_.position.major;
    if (!is_done && can_scan && !has_exact_view &&
        (backfill.scan || options.keeps_copy || past_.takes_over || options.has_run)) {
      if (!backfill.scan || backfill.scan->is_silent) backfill.start_scan(true);
      is_done = true;
    }
    if (is_done && backfill.scan) {
      log::info(fmt::format("backfilling {}{}{}", table.identity.label,
                            backfill.scan->is_silent ? " into the state only" : "",
                            backfill.scan->has_begun() ? " from where it stopped" : ""));
    }
  }

  void open_view(const NewSlot& slot) {
    view_lsn_ = slot.start;
    start_.snapshot = std::make_unique<SnapshotReader>(options, slot, Lsn{start_.position.major}, stop);
  }

  Lsn open_temporary_view() {
    const std::string name = fmt::format("detoast_snapshot_{}", replication.process());
    open_view(create_slot(replication, name, true));
    replication.query("DROP_REPLICATION_SLOT " + name);
    return view_lsn_;
  }

  // A fingerprint from after the stream's start may hide changes that the stream has yet to pass.
  void take_first_fingerprint(const CatalogTable& found, TableNote& note) {
    Lsn read_at = view_lsn_;
    if (start_.snapshot) {
      note.fingerprint = start_.snapshot->fingerprint(found.oid);
    } else {
      note.fingerprint = Fingerprint::of(found, read_membership(sql, found, options.publication));
      read_at = parse_lsn(sql.query("SELECT pg_current_wal_insert_lsn()").text(0, 0));
    }
    note.suspect = {.all = number(read_at) > start_.position.major &&
                           !is_settled_before_slot(sql, found, options.publication, options.slot)};
    note.suspect_until = read_at;
  }

  const Continuity& past_;
  /// The ids of captured tables that had left the publication.
  std::set<std::string> republished_;
  /// Those of the tables whose rows a connector has sent.
  std::set<std::string> sent_by_connector_;
  std::map<Oid, TableDigest> digests_;
  Lsn view_lsn_{};
  CaptureStart start_;
};

}  // namespace

// A start is committed whole or not at all.
void CaptureStart::add_opening(CapturedTables& tables, Batch& batch) const {
  Arena& arena = batch.arena();
  for (CapturedTable& table : tables) {
    table.add_note(batch, {{.all = forgets_values}}, false);
    table.add_copy_notes(batch, false);
    if (!has_restarted || forgets_values) continue;
    // A restore or a failover may have undone what a lookup or a snapshot read beyond the position.
    batch.add(Control{.kind = Control::Kind::invalidate,
                      .table = table.identity.id,
                      .invalidation = {.spare_read_from = Lsn{position.major}, .takes_later_reads = true}});
  }
  batch.add({server_start_note, arena.copy(server_start)}, false);
  for (const std::string& name : stale_notes) {
    Control& control = *batch.add({name}, false).control;
    if (!name.starts_with(table_note_prefix)) continue;
    control = {.kind = Control::Kind::invalidate, .table = std::string_view(name).substr(table_note_prefix.size())};
  }
  for (const std::string& name : stale_sink_notes) batch.add({name, {}, true}, false);
  const std::string_view bytes = arena.copy(origin.serialize());
  batch.add({Origin::note_name, bytes, true}, false);
  for (Item& item : batch.items()) item.shares_position = true;
  batch.add({Origin::note_name, bytes}, false).position = position;
}

CaptureStart start_capture(const StartParts& parts, const Continuity& continuity,
                           const std::vector<CatalogTable>& found, CapturedTables& tables) {
  Starter starter(parts, continuity);
  starter.publish(found);
  starter.read_all_digests(found);
  starter.prepare_slot();
  for (const CatalogTable& table : found) starter.add_table(table, tables);
  return starter.finish(tables);
}

}  // namespace detoast::postgres
