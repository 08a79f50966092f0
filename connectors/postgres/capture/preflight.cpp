#include "connectors/postgres/capture/preflight.h"

#include <fmt/core.h>

#include <algorithm>

#include "processor/base/codes.h"

namespace detoast::postgres {
namespace {

[[noreturn]] void refuse(const std::string& cause, const std::string& fix) {
  throw Error(ErrorKind::usage, cause, fix);
}

}  // namespace

void check_names(const std::string& slot, const std::string& publication) {
  // Postgres cuts longer names short without an error.
  constexpr std::size_t max_name_bytes = 63;
  if (slot.size() > max_name_bytes ||
      slot.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != std::string::npos) {
    refuse("--slot must be at most 63 lower-case letters, digits and underscores", {});
  }
  if (publication.size() > max_name_bytes) refuse("--publication must be at most 63 bytes", {});
}

void check_version(const Connection& connection) {
  constexpr int oldest_version = 140000;
  if (connection.version() < oldest_version) refuse("the source is older than Postgres 14", "Upgrade it");
}

void check_wal_level(Connection& connection) {
  const std::string level = connection.query("SHOW wal_level").string(0, 0);
  if (level == "logical") return;
  refuse(fmt::format("the source has wal_level = {}, and capture needs logical", level),
         "Run ALTER SYSTEM SET wal_level = logical, then restart Postgres");
}

Connection connect_for_replication(Connection& sql, const CaptureOptions& options, const StopFlag& stop) {
  try {
    return options.connect(Connection::Mode::replication, stop);
  } catch (const ServerError& error) {
    // A refused connection has no SQLSTATE, and its message may be in any language.
    const std::string_view why = error.what();
    const bool is_refused =
        why.find("FATAL") != std::string_view::npos && why.find("max_wal_senders") == std::string_view::npos;
    if (!is_refused ||
        sql.query("SELECT rolreplication OR rolsuper FROM pg_roles WHERE rolname = session_user").flag(0, 0) ||
        sql.server_start() != Connection(options.dsn, Connection::Mode::sql, stop).server_start()) {
      throw;
    }
    throw Error(ErrorKind::usage,
                fmt::format("the role {} lacks the REPLICATION right, or a managed service's role for that, such as "
                            "rds_replication: {}",
                            sql.user(), why),
                fmt::format("Run ALTER ROLE {} REPLICATION", quote_name(sql.user())))
        .coded(codes::login_refused);
  }
}

void check_feedback(Connection& standby) {
  if (standby.query("SHOW hot_standby_feedback").text(0, 0) == "on") return;
  refuse("the source is a standby with hot_standby_feedback = off, so a vacuum on the primary can end the slot",
         "Set it to on there, and give the standby a slot on the primary with primary_slot_name");
}

// In synchronous_standby_names, * stands for every replication connection.
void check_not_synchronous(Connection& connection) {
  if (connection.query("SHOW synchronous_standby_names").text(0, 0).find('*') == std::string_view::npos) return;
  refuse("synchronous_standby_names has *, so Postgres can take capture for a standby and make commits wait for it",
         "Name the real standbys there");
}

void check_server(Connection& connection) {
  check_version(connection);
  check_wal_level(connection);
}

void check_table(const CatalogTable& table) {
  if (table.kind != 'r' && table.kind != 'p') {
    refuse(fmt::format("{} is not a table", table.label()), "Capture the tables that it reads instead");
  }
  for (const CatalogRelation& leaf : table.leaves) {
    if (leaf.is_logged && leaf.kind == 'r') continue;
    refuse(fmt::format("{} is unlogged or foreign, so its changes are not in the log", leaf.label()),
           fmt::format("Run ALTER TABLE {} SET LOGGED, or leave it out", leaf.sql()));
  }
}

void check_readable(const Connection& connection, const CatalogTable& table, const Names& columns) {
  const std::string cause = fmt::format("the role {} has no permission to read {}", connection.user(), table.label());
  const std::string role = quote_name(connection.user());
  const std::string grant = fmt::format("GRANT SELECT ON {} TO {}", table.sql(), role);
  if (!table.is_reachable)
    refuse(cause, fmt::format("Run GRANT USAGE ON SCHEMA {} TO {}; {}", quote_name(table.schema), role, grant));
  for (const CatalogColumn& column : table.columns) {
    if (!column.is_readable && std::ranges::count(columns, column.name) > 0) refuse(cause, "Run " + grant);
  }
  if (table.has_row_security)
    refuse(cause + " past its row security", fmt::format("Run ALTER ROLE {} BYPASSRLS", role));
}

}  // namespace detoast::postgres
