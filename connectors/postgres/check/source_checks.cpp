#include "connectors/postgres/check/source_checks.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "connectors/postgres/capture/origin.h"
#include "connectors/postgres/capture/plan.h"
#include "connectors/postgres/capture/preflight.h"
#include "connectors/postgres/capture/publication.h"
#include "connectors/postgres/capture/slot.h"
#include "connectors/postgres/capture/table_names.h"
#include "connectors/postgres/capture/write_safety.h"
#include "connectors/postgres/check/checked_tables.h"
#include "connectors/postgres/check/exposure.h"
#include "connectors/postgres/client/lazy_connection.h"
#include "processor/base/joined.h"
#include "processor/base/report.h"

namespace detoast::postgres {
namespace {

using Level = Finding::Level;

// WAL senders that have no database serve standbys.
void check_failover(Connection& sql, const CaptureOptions& capture, const std::optional<Slot>& slot,
                    Findings& findings) {
  using FailoverSlot = CaptureOptions::FailoverSlot;
  const Result row = sql.query(R"(
      SELECT EXISTS (SELECT FROM pg_replication_slots WHERE slot_type = 'physical')
             OR EXISTS (SELECT FROM pg_stat_replication JOIN pg_stat_activity USING (pid) WHERE datname IS NULL),
             current_setting('synchronized_standby_slots', true))");
  if (!row.flag(0, 0) || capture.failover_slot == FailoverSlot::never) return;
  if (!can_fail_over(sql)) {
    findings.warn("source", "it has a standby, and before Postgres 17 a failover loses the slot",
                  "After one, start capture with --accept-gap. Or upgrade Postgres");
  } else if (slot && !slot->is_for_failover && capture.failover_slot != FailoverSlot::convert) {
    findings.warn("source", fmt::format("it has a standby, and a failover would lose the slot {}", capture.slot),
                  "Start capture once with --failover-slot convert");
  } else if (row.text(0, 1).empty()) {
    findings.warn("source", "capture can get ahead of the standby, and a failover is then a gap",
                  "Name the standby's slot in synchronized_standby_slots");
  } else {
    findings.pass("source", "the slot can follow a failover, if the standby has sync_replication_slots on");
  }
}

void check_slots(Connection& sql, const CaptureOptions& capture, Level level, Findings& findings) {
  const std::string& name = capture.slot;
  const Result row = sql.query(R"(
      SELECT current_setting('max_replication_slots')::int - (SELECT count(*) FROM pg_replication_slots),
             current_setting('max_wal_senders')::int - (SELECT count(*) FROM pg_stat_replication),
             current_setting('max_slot_wal_keep_size'))");
  const std::optional<Slot> slot = read_slot(sql, name);
  if (slot && slot->is_lost) {
    findings.fail("source", slot->why_lost(name),
                  "Start capture once with --accept-gap. Then run detoast backfill, unless the sink is a database");
  } else if (slot && capture.follows_connector()) {
    findings.pass("source", fmt::format("capture goes on from the connector's slot {}, which holds {} of WAL{}", name,
                                        size_text(slot->retained_bytes), slot->is_active ? " and is being read" : ""));
  } else if (capture.follows_connector()) {
    findings.warn("source", fmt::format("the connector's slot {} does not exist, so capture would start afresh", name),
                  "If the connector has run, check its slot.name and the database");
  } else if (slot && !slot->is_active) {
    findings.warn("source",
                  fmt::format("nobody reads the slot {}, which holds {} of WAL", name, size_text(slot->retained_bytes)),
                  "Start capture, or run detoast teardown");
  } else if (slot) {
    findings.pass("source",
                  fmt::format("the slot {} is being read, and holds {} of WAL", name, size_text(slot->retained_bytes)));
  }
  if (slot && slot->is_for_failover && sql.is_standby()) {
    findings.fail("source",
                  fmt::format("the slot {} is a copy of the primary's, which can be read only after a promotion", name),
                  "Point --source at the primary");
  }
  if (!sql.is_standby()) check_failover(sql, capture, slot, findings);
  const auto need = [&](std::int64_t free, bool has_one, const char* what, const char* setting) {
    if (free > 0 || has_one) return findings.pass("source", fmt::format("{} free {}", free, what));
    findings.all.push_back({level, "source", fmt::format("no {} are free", what),
                            fmt::format("Run ALTER SYSTEM SET {} to a higher number, then restart Postgres", setting)});
  };
  need(row.integer(0, 0), slot.has_value(), "replication slots", "max_replication_slots");
  need(row.integer(0, 1), slot && slot->is_active, "WAL senders", "max_wal_senders");
  if (row.text(0, 2) != "-1")
    return findings.pass("source", fmt::format("a slot may hold at most {} of WAL", row.text(0, 2)));
  findings.warn(
      "source", "a slot that nobody reads can hold WAL until the disk is full",
      "Run ALTER SYSTEM SET max_slot_wal_keep_size = '50GB', or what the disk can spare, then SELECT pg_reload_conf()");
}

void check_key(const CatalogTable& table, bool is_without_debezium, Findings& findings) {
  const Names key = table.row_key();
  if (key.empty()) {
    return findings.warn(
        table.label(),
        "it has no key, so its rows cannot be looked up or read in chunks, and a table sink finds them slowly",
        fmt::format("Run ALTER TABLE {} ADD PRIMARY KEY (...)", table.sql()));
  }
  if (key == table.primary_key || is_without_debezium)
    return findings.pass(table.label(), fmt::format("its key is ({})", joined(key, ", ")));
  const bool is_key_generated =
      std::ranges::any_of(table.primary_key, [&](const std::string& name) { return table.column(name)->is_generated; });
  findings.warn(
      table.label(),
      fmt::format(
          "its replica identity is ({}), not its primary key, so Debezium's deletes and key changes get false keys",
          joined(key, ", ")),
      is_key_generated
          ? "Use capture, or set message.key.columns to those"
          : fmt::format("Use capture, set message.key.columns to those, or run ALTER TABLE {} REPLICA IDENTITY DEFAULT",
                        table.sql()));
}

bool is_captured(const CatalogTable& table, const DebeziumConfig* connector) {
  const auto captures = [&](const CatalogRelation& one) { return connector->captures(one.schema, one.name); };
  return connector == nullptr || captures(table) || std::ranges::any_of(table.leaves, captures);
}

/// Returns false if it cannot be captured. Only a table that was named, or whose updates are refused already, makes
/// that a failure.
bool check_table(Connection& sql, const PublishedTable& table, Level level, const Arguments& arguments,
                 const CaptureOptions& capture, const DecoderOptions& options, Findings& findings) {
  const std::string subject = table.label();
  const std::string& publication = capture.publication;
  // Its inserts go on as they do for the connector.
  if (capture.follows_connector() &&
      !findings.attempt(subject, {}, [&] { check_writes_work(table, publication); }, Level::warn))
    return true;
  const bool is_fit = findings.attempt(subject, {}, [&] { check_writes_work(table, publication); }) &&
                      findings.attempt(
                          subject, {},
                          [&] {
                            check_table(table);
                            check_identity(table);
                          },
                          level) &&
                      findings.attempt(
                          subject, {}, [&] { check_writes_survive(sql, table, publication); },
                          is_for_relay(arguments) ? Level::warn : level) &&
                      (!capture.follows_connector() ||
                       findings.attempt(subject, {}, [&] { check_matched_table(sql, table, capture); }, level));
  const bool is_without_debezium = arguments.has("sink") && !is_for_relay(arguments) && !capture.follows_connector();
  if (is_fit) check_key(table, is_without_debezium, findings);
  if (table.kind != 'r' && table.kind != 'p') return false;
  const auto sample = [&] {
    check_may_read(sql, capture, table);
    try {
      check_exposure(sql, table, options, is_without_debezium || capture.follows_connector(), findings);
    } catch (const ServerError& error) {
      throw Error(error.kind(), fmt::format("it cannot be sampled. {}", error.what()),
                  "Try again when it is not locked or busy");
    }
  };
  if (!findings.attempt(subject, {}, sample, level)) findings.unsampled_tables.push_back(subject);
  return is_fit;
}

}  // namespace

std::unique_ptr<CheckedSource> check_source(const Arguments& arguments, const DecoderOptions& options,
                                            const CaptureSettings& settings, const StopFlag& stop, Findings& findings) {
  CaptureOptions capture = CaptureOptions::from(arguments, settings);
  std::optional<Connection> sql;
  const bool is_reached = findings.attempt("source", {}, [&] {
    sql.emplace(arguments.text("source"), Connection::Mode::sql, stop)
        .query("SET default_transaction_read_only = on; SET lock_timeout = '2s'; SET statement_timeout = '30s'");
    check_version(*sql);
    const bool needs_primary = sql->version() < 160000 || (is_for_relay(arguments) && !capture.follows_connector());
    if (sql->is_standby() && needs_primary)
      throw standby_error("which only capture can read, and that from Postgres 16 on");
    findings.pass("source", fmt::format("Postgres {} is a {}, and lets {} in", sql->version() / 10000,
                                        sql->is_standby() ? "standby" : "primary", sql->user()));
  });
  if (!is_reached) return nullptr;
  findings.attempt("source", "wal_level is logical", [&] { check_wal_level(*sql); });
  const Level for_capture = is_for_relay(arguments) ? Level::warn : Level::fail;
  auto checked = std::make_unique<CheckedTables>(options);
  const auto replicate = [&] {
    Connection replication = connect_for_replication(*sql, capture, stop);
    checked->name_pipeline(Origin::identify(replication).system_id + '.' + capture.slot);
  };
  findings.attempt("source", "the role may replicate", replicate, for_capture);
  findings.attempt(
      "source", {}, [&] { sql->is_standby() ? check_feedback(*sql) : check_not_synchronous(*sql); }, Level::warn);
  findings.attempt("source", {}, [&] { check_slots(*sql, capture, for_capture, findings); });

  Types types;
  std::set<Oid> seen;
  std::set<std::string> used_exclusions;
  const UserTables tables(*sql, capture);
  for (const std::string& name : capture.choice.tables) {
    Matches matches;
    findings.attempt(
        "source", {}, [&] { matches = match_tables(*sql, tables, name); },
        arguments.has("table") ? Level::fail : Level::warn);
    used_exclusions.merge(matches.used_exclusions);
    for (const PublishedTable& table : read_published_tables(*sql, matches.tables, capture.publication)) {
      if (!seen.insert(table.oid).second || (!matches.is_named && !is_captured(table, options.connector.get())) ||
          !check_table(*sql, table, matches.is_named ? Level::fail : Level::warn, arguments, capture, options,
                       findings))
        continue;
      checked->add(table, plan_table(*sql, types, table));
    }
  }
  for (std::string& message : unused_exclusions(arguments.texts("exclude-table"), used_exclusions))
    findings.warn("options", std::move(message), "Check its spelling and case");
  findings.attempt(
      "source", checked->tables().empty() ? "" : "capture can have the tables published",
      [&] { check_publishable(*sql, capture, checked->tables()); },
      arguments.has("table") || capture.follows_connector() ? for_capture : Level::warn);
  checked->compare_with_options(findings);
  if (!capture.keeps_copy) return checked;
  capture.reads_standby = sql->is_standby();
  checked->give_definitions(capture.open_definitions(stop));
  for (const Caveat& caveat : copy_caveats(checked->plan())) findings.warn("sink", caveat.problem, caveat.fix);
  return checked;
}

}  // namespace detoast::postgres
