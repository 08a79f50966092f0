#include "connectors/postgres/capture/slot.h"

#include <fmt/core.h>

#include "processor/base/codes.h"
#include "processor/base/log.h"
#include "processor/base/task.h"

namespace detoast::postgres {
namespace {

std::string claim_key(const std::string& name) { return fmt::format("hashtextextended('detoast slot {}', 0)", name); }

// Through a pooler that ignores the replication parameter, 0.1.0 claimed the slot in an ordinary session.
void check_claimant(Connection& connection, const std::string& name) {
  const Result rows =
      connection.query(advisory_lock_holders(claim_key(name)) +
                       " AND pid IN (SELECT pid FROM pg_stat_activity WHERE backend_type = 'client backend')");
  if (rows.rows() == 0) return;
  throw Error(
      ErrorKind::transient,
      fmt::format("detoast 0.1.0 has left its lock for the slot {} in the server process {}, which a pooler keeps",
                  name, rows.text(0, 0)),
      "Have the pooler open new server connections (PgBouncer's RECONNECT)");
}

Error no_free_slot_error(const std::string& name) {
  return {ErrorKind::failed, fmt::format("the source has no free replication slot for {}", name),
          "Raise max_replication_slots, or drop an unused one with pg_drop_replication_slot()"};
}

}  // namespace

std::optional<Slot> read_slot(Connection& connection, const std::string& name) {
  const Result row = connection.query(R"(
      SELECT plugin = 'pgoutput' AND database = current_database(), confirmed_flush_lsn,
             wal_status = 'lost' OR to_jsonb(s) ->> 'invalidation_reason' IS NOT NULL, active,
             greatest(log_end - confirmed_flush_lsn, 0), greatest(log_end - restart_lsn, 0),
             to_jsonb(s) ->> 'invalidation_reason', (to_jsonb(s) ->> 'failover')::bool, two_phase,
             (SELECT wait_event = 'WaitForStandbyConfirmation' FROM pg_stat_activity WHERE pid = active_pid)
        FROM pg_replication_slots s,
             (SELECT CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_lsn() END) l(log_end)
       WHERE slot_name = $1)",
                                      {name});
  if (row.rows() == 0) return std::nullopt;
  if (!row.flag(0, 0)) {
    throw Error(
        ErrorKind::usage,
        fmt::format("the slot {} exists, but is not for pgoutput in the database {}", name, connection.database()),
        "Name another with --slot");
  }
  if (row.flag(0, 8)) {
    throw Error(ErrorKind::usage,
                fmt::format("the slot {} was made with two_phase, so it sends transactions before they commit", name),
                "Name a new one with --slot, and drop this one");
  }
  return Slot{row.is_null(0, 1) ? Lsn{} : parse_lsn(row.text(0, 1)),
              row.flag(0, 2),
              row.flag(0, 3),
              static_cast<std::uint64_t>(row.integer(0, 4)),
              static_cast<std::uint64_t>(row.integer(0, 5)),
              row.string(0, 6),
              row.flag(0, 7),
              row.flag(0, 9)};
}

std::string Slot::why_lost(const std::string& name) const {
  const char* const why =
      invalidation == "idle_timeout" ? "nobody read it for longer than idle_replication_slot_timeout"
      : invalidation == "rows_removed"
          ? "the primary has removed catalog rows that it needed, which hot_standby_feedback prevents"
      : invalidation == "wal_level_insufficient" ? "the primary's wal_level is no longer logical"
                                                 : "the source has removed WAL that it needed";
  return fmt::format("the slot {} is lost: {}", name, why);
}

// A slot is free between its creation and the start of its stream. An advisory lock is not, and ends with the same
// server process. Slot names need no quoting.
void claim_slot(Connection& replication, const std::string& name, bool patient, const StopFlag& stop) {
  const std::string sql = fmt::format(
      "SELECT pg_try_advisory_lock({}), (SELECT active_pid FROM pg_replication_slots WHERE slot_name = '{}')",
      claim_key(name), name);
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(4);
  for (std::optional<Task> waiting;;) {
    const Result row = replication.query(sql);
    if (row.flag(0, 0) && row.is_null(0, 1)) return;
    if (!row.flag(0, 0) && row.is_null(0, 1)) check_claimant(replication, name);
    const std::string cause =
        fmt::format("the slot {} is in use by {}", name,
                    row.is_null(0, 1) ? "another capture" : "the server process " + row.string(0, 1));
    if (patient && !waiting) {
      waiting.emplace(TaskState{TaskState::Kind::standby, "the slot " + name});
      log::info(cause + "; standing by");
    }
    if (!patient && std::chrono::steady_clock::now() > deadline) {
      throw Error(ErrorKind::transient, cause,
                  "Stop the program that reads it, name another with --slot, or wait for it with --standby")
          .coded(codes::slot_in_use);
    }
    stop.sleep(std::chrono::milliseconds(patient ? 200 : 50));
  }
}

void end_own_claim(Connection& connection, const std::string& name, std::int64_t process) {
  connection.query(fmt::format("SELECT pg_terminate_backend(pid) FROM ({} AND pid = {}) held",
                               advisory_lock_holders(claim_key(name)), process));
}

bool sees_claim(Connection& connection, const std::string& name, std::int64_t process) {
  return connection.query(fmt::format("{} AND pid = {}", advisory_lock_holders(claim_key(name)), process)).rows() > 0;
}

void check_room_for_slot(Connection& connection, const std::string& name) {
  if (connection.query("SELECT count(*) >= current_setting('max_replication_slots')::int FROM pg_replication_slots")
          .flag(0, 0)) {
    throw no_free_slot_error(name);
  }
}

bool can_fail_over(const Connection& connection) { return connection.version() >= 170000 && !connection.is_standby(); }

void make_failover_slot(Connection& replication, const std::string& name) {
  replication.query(fmt::format("ALTER_REPLICATION_SLOT {} (FAILOVER)", quote_name(name)));
}

NewSlot create_slot(Connection& replication, const std::string& name, SlotKind kind) {
  try {
    const Result row = replication.query(
        fmt::format("CREATE_REPLICATION_SLOT {} {} LOGICAL pgoutput {}", quote_name(name),
                    kind == SlotKind::temporary ? "TEMPORARY" : "",
                    kind == SlotKind::failover ? "(SNAPSHOT 'export', FAILOVER)" : "EXPORT_SNAPSHOT"));
    return {parse_lsn(row.text(0, 1)), row.string(0, 2)};
  } catch (const ServerError& error) {
    if (!error.is("53400")) throw;
    throw no_free_slot_error(name);
  }
}

}  // namespace detoast::postgres
