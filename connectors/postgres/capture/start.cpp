#include "connectors/postgres/capture/start.h"

#include <fmt/core.h>

#include <set>

#include "connectors/postgres/capture/ledger_entry.h"
#include "connectors/postgres/capture/parked_changes.h"
#include "connectors/postgres/capture/publication.h"
#include "connectors/postgres/capture/reading_plan.h"
#include "processor/base/log.h"
#include "processor/base/problems.h"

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
    start_.sink_position = past_.sink_position;
    start_.server_start = sql.query("SELECT pg_postmaster_start_time()").text(0, 0);
    start_.has_restarted =
        find_note(resume.notes, server_start_note, {}).value_or(start_.server_start) != start_.server_start;
    if (past_.takes_over && !past_.has_gap) {
      log::info(fmt::format("taking over at the {}'s position {}, with no stored values",
                            options.follows_slot ? "slot" : "sink", to_string(Lsn{start_.position.major})));
    }
    if (past_.lost_until != Lsn{} && !past_.has_gap) {
      log::info(
          fmt::format("the source has failed over and lacks its log up to {}, which had no change of a captured table",
                      to_string(past_.lost_until)));
    }
  }

  void publish(std::vector<PublishedTable>& found) {
    oids_ = oids_of(found);
    // The sink may have taken long since they were read.
    read_memberships(sql, found, options.publication);
    for (const PublishedTable& table : found) {
      const std::string id = identity_of(table).id;
      const bool was_captured =
          find_note(resume.notes, table_note_prefix, id) || find_note(resume.sink.notes, read_note_prefix, id);
      if (!was_captured || !past_.position || past_.has_gap || table.membership.is_published) continue;
      report_unpublished(options.publication, table.label());
      republished_.insert(id);
    }
    if (takes_over_from_connector()) find_sent_tables(found);
    // A start that is refused must not leave a publication behind.
    if (!past_.slot) check_room_for_slot(sql, options.slot);
    warn_of_failing_writes(sql, options.publication, found);
    if (!publication_exists(sql, options.publication))
      options.record_creation(ledger_entry("publication", start_.origin.system_id, sql, options.publication));
    start_.origin.publication = prepare_publication(sql, options, found);
    for (const PublishedTable& table : found) problems::resolve(codes::not_published, table.label());
  }

  void prepare_slot() {
    if (past_.slot && past_.slot->is_lost) sql.query("SELECT pg_drop_replication_slot($1)", {options.slot});
    if (!past_.slot || past_.slot->is_lost) {
      log::info(fmt::format(
          "creating the slot {}, which waits for open transactions{}", options.slot,
          sql.is_standby() ? ", and for the primary to log them. SELECT pg_log_standby_snapshot() there hastens that"
                           : ""));
      options.record_creation(ledger_entry("slot", start_.origin.system_id, sql, options.slot));
      const bool fails_over = can_fail_over(sql) && options.failover_slot != CaptureOptions::FailoverSlot::never;
      const NewSlot slot = create_slot(replication, options.slot, fails_over ? SlotKind::failover : SlotKind::plain);
      start_.position = {number(slot.start), 0};
      return open_view(slot);
    }
    if (!past_.slot->is_for_failover) offer_failover();
    if (past_.skips_backlog) {
      start_.position = {number(open_temporary_view()), 0};
    } else if (!past_.position || past_.has_gap) {
      start_.position = {number(past_.slot->confirmed), 0};
    }
  }

  void read_all_digests() {
    if (options.keeps_copy) digests_ = read_digests(sql, oids_, options.publication);
  }

  void add_table(const PublishedTable& found, CapturedTables& tables) {
    CapturedTable& table = tables.emplace_back(identity_of(found));
    const std::string& id = table.identity.id;
    TableNote& note = table.note;
    const std::optional<std::string> stored = find_note(resume.notes, table_note_prefix, id);
    if (stored) note = TableNote::parse(*stored);
    note.drifted.all |= past_.has_gap && !past_.sink_has_all;
    table.estimated_rows = found.estimated_rows();
    table.backfill = Backfill::load(resume.notes, id);
    table.told_to_sink = find_note(resume.sink.notes, read_note_prefix, id).value_or("");
    if (past_.takes_over && options.follows_slot) {
      const bool is_due = !note.snapshot_is_done || (table.backfill.scan && !table.backfill.scan->is_silent);
      table.told_to_sink = is_due ? rows_are_due : rows_are_read;
    }
    const bool was_read = note.snapshot_is_done && options.sends_snapshot();
    table.planned_oid = found.oid;
    table.can_scan = options.can_scan(found);
    table.removals = removals_in(resume.notes, id);
    table.removal_count = table.removals.size();
    table.is_outbox = options.settings->has_only_outboxes();
    table.is_parked = options.is_parked(table.identity.label);
    if (table.is_parked) {
      note.snapshot_is_done = true;
      table.backfill = {};
      table.removals.clear();
    } else {
      const std::string drift = options.keeps_copy ? open_copy(found, table, stored.has_value()) : "";
      // These have been reported already.
      if (past_.has_gap || republished_.contains(id)) note.listing.clear();
      const bool is_replaced = check_listing(table, found, options.publication);
      plan_reading(table, options, past_,
                   {.drift = drift,
                    .was_sent_by_connector = sent_by_connector_.contains(id),
                    .was_republished = is_replaced || republished_.contains(id),
                    .has_exact_view = start_.snapshot && number(view_lsn_) == start_.position.major});
      if (find_note(resume.notes, parked_note_prefix, id) || find_note(resume.sink.notes, parked_note_prefix, id))
        catch_up(table);
    }
    if (was_read && !table.is_parked && options.keeps_copy && table.told_to_sink.empty() && !table.backfill.scan &&
        note.snapshot_is_done) {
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
      if (backfilled
              ? !ids.contains(*backfilled)
              : is_stale(name, table_note_prefix) || is_stale(name.substr(0, name.find('\0')), parked_note_prefix))
        start_.stale_notes.push_back(name);
      if (!is_stale(name, table_note_prefix)) continue;
      log::warn_once(fmt::format("{} is no longer captured. The sink gets none of its changes from now on{}",
                                 name.substr(table_note_prefix.size()),
                                 options.keeps_copy ? "" : ", even if it is captured again later"));
    }
    for (const auto& [name, bytes] : resume.sink.notes) {
      if (is_stale(name, read_note_prefix) || is_stale(name, CopyNote::prefix) || is_stale(name, parked_note_prefix))
        start_.stale_sink_notes.push_back(name);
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

  void offer_failover() {
    using FailoverSlot = CaptureOptions::FailoverSlot;
    if (!can_fail_over(sql)) {
      if (options.failover_slot == FailoverSlot::convert)
        log::warn_once("--failover-slot convert has no effect, since it needs a primary of Postgres 17 or later");
    } else if (options.failover_slot == FailoverSlot::convert) {
      make_failover_slot(replication, options.slot);
      log::info(fmt::format("made {} a failover slot", options.slot));
    } else if (options.failover_slot == FailoverSlot::if_new && !options.has_run) {
      log::info(
          fmt::format("the slot {} would be lost in a failover. To have standbys keep a copy of it, start once with "
                      "--failover-slot convert",
                      options.slot));
    }
  }

  void catch_up(CapturedTable& table) const {
    const std::string& label = table.identity.label;
    table.was_parked = true;
    problems::resolve(codes::table_parked, label);
    log::info_about(label, fmt::format("catching up {}, which was parked", label));
    if (table.copy) return table.read_again(new_reading_order(true));
    table.backfill.start_scan(false);
    table.note.snapshot_is_done = true;
    if (!past_.takes_over) return;
    log::warn(
        fmt::format("{} was parked by another process, so the sink may keep rows that were deleted meanwhile", label),
        {codes::values_may_differ, label});
  }

  bool takes_over_from_connector() const {
    return options.settings->snapshot.is_silent_on_takeover && past_.slot && !past_.position && !past_.skips_backlog &&
           !options.has_made(ledger_entry("slot", start_.origin.system_id, sql, options.slot));
  }

  // The ledger tells the tables that a first try has published from the connector's.
  void find_sent_tables(const std::vector<PublishedTable>& found) {
    log::info(fmt::format("taking over the slot {} at {}", options.slot, to_string(past_.slot->confirmed)));
    for (const PublishedTable& table : found) {
      const std::string id = identity_of(table).id;
      const std::string entry = ledger_entry("table", start_.origin.system_id, sql, id);
      if (!table.membership.is_published) options.record_creation(entry);
      if (!options.has_made(entry)) sent_by_connector_.insert(id);
    }
  }

  /// Returns why a table sink may have other rows than the source; empty if there is no reason.
  std::string open_copy(const PublishedTable& found, CapturedTable& table, bool is_in_state) {
    const std::optional<std::string> stored = find_note(resume.sink.notes, CopyNote::prefix, table.identity.id);
    const TableDigest& digest = digests_[found.oid];
    const bool is_new = table.told_to_sink.empty();
    CopyNote& copy =
        table.copy.emplace(stored ? CopyNote::parse(*stored) : CopyNote{.announced_hash = is_new ? digest.hash : ""});
    const DriftEvidence before = std::exchange(copy.evidence, DriftEvidence::of(found, found.membership, digest));
    if (copy.skips_before <= past_.lost_until)
      copy.skips_before = std::min(copy.skips_before, Lsn{start_.position.major});
    if (is_new) return {};
    if (past_.has_gap && !past_.sink_has_all) return "has lost changes";
    if (!is_in_state && !past_.slot && table.told_to_sink != rows_are_due) return "was copied through an earlier slot";
    if (republished_.contains(table.identity.id)) return "was out of the publication";
    return stored ? find_drift(before, copy.evidence) : "";
  }

  void open_view(const NewSlot& slot) {
    view_lsn_ = slot.start;
    settled_.reset();
    start_.snapshot = std::make_unique<SnapshotReader>(options, slot, Lsn{start_.position.major}, oids_, stop);
  }

  Lsn open_temporary_view() {
    const std::string name = fmt::format("detoast_snapshot_{}", replication.process());
    open_view(create_slot(replication, name, SlotKind::temporary));
    replication.query("DROP_REPLICATION_SLOT " + name);
    return view_lsn_;
  }

  // A fingerprint from after the stream's start may hide changes that the stream has yet to pass.
  void take_first_fingerprint(const PublishedTable& found, TableNote& note) {
    note.fingerprint =
        start_.snapshot ? start_.snapshot->fingerprint(found.oid) : Fingerprint::of(found, found.membership);
    if (!start_.snapshot && log_end_ == Lsn{})
      log_end_ = parse_lsn(sql.query(fmt::format("SELECT {}", sql.log_end_sql())).text(0, 0));
    note.suspect_until = start_.snapshot ? view_lsn_ : log_end_;
    note.suspect = {};
    if (number(note.suspect_until) <= start_.position.major) return;
    if (!settled_) settled_ = find_settled_before_slot(sql, oids_, options.publication, options.slot);
    note.suspect.all = !settled_->contains(found.oid);
  }

  const Continuity& past_;
  /// The ids of captured tables that had left the publication.
  std::set<std::string> republished_;
  /// Those of the tables whose rows a connector has sent.
  std::set<std::string> sent_by_connector_;
  std::vector<Oid> oids_;
  std::map<Oid, TableDigest> digests_;
  /// These two are read when they are first needed.
  Lsn log_end_{};
  std::optional<std::set<Oid>> settled_;
  Lsn view_lsn_{};
  CaptureStart start_;
};

}  // namespace

// A start is committed whole or not at all.
void CaptureStart::add_opening(CapturedTables& tables, Batch& batch) const {
  Arena& arena = batch.arena();
  for (CapturedTable& table : tables) {
    table.add_note(batch, {{.all = forgets_values || table.was_parked}}, false);
    table.is_parked ? add_parked_notes(table, true, batch) : table.add_copy_notes(batch, false);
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

CaptureStart start_capture(const StartParts& parts, const Continuity& continuity, std::vector<PublishedTable>& found,
                           CapturedTables& tables) {
  Starter starter(parts, continuity);
  starter.publish(found);
  starter.read_all_digests();
  starter.prepare_slot();
  for (const PublishedTable& table : found) starter.add_table(table, tables);
  return starter.finish(tables);
}

}  // namespace detoast::postgres
