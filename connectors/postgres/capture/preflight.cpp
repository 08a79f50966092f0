#include "connectors/postgres/capture/preflight.h"

#include <fmt/core.h>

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

void check_primary(Connection& connection) {
  if (connection.query("SELECT pg_is_in_recovery()").flag(0, 0))
    refuse("the source is a standby", "Point --source at the primary");
}

void check_replication_right(Connection& connection) {
  const Result row = connection.query(R"(
      SELECT rolreplication OR rolsuper
             OR EXISTS (SELECT FROM pg_roles WHERE rolname = 'rds_replication' AND pg_has_role(oid, 'member'))
        FROM pg_roles WHERE rolname = session_user)");
  if (row.flag(0, 0)) return;
  refuse(fmt::format("the role {} lacks the REPLICATION right", connection.user()),
         fmt::format("Run ALTER ROLE {} REPLICATION", quote_name(connection.user())));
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
  check_primary(connection);
  check_replication_right(connection);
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

// By number, since a migration may rename or drop a column meanwhile.
void check_readable(Connection& connection, const CatalogTable& table, const Names& columns) {
  const Result row = connection.query(R"(
      SELECT has_schema_privilege(relnamespace, 'USAGE'), row_security_active(oid),
             NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = oid AND attname = ANY ($2::name[])
                            AND NOT has_column_privilege(oid, attnum, 'SELECT'))
        FROM pg_class WHERE oid = $1)",
                                      {to_string(table.oid), array_literal(columns)});
  const std::string cause = fmt::format("the role {} has no permission to read {}", connection.user(), table.label());
  const std::string role = quote_name(connection.user());
  const std::string grant = fmt::format("GRANT SELECT ON {} TO {}", table.sql(), role);
  if (!row.flag(0, 0))
    refuse(cause, fmt::format("Run GRANT USAGE ON SCHEMA {} TO {}; {}", quote_name(table.schema), role, grant));
  if (!row.flag(0, 2)) refuse(cause, "Run " + grant);
  if (row.flag(0, 1)) refuse(cause + " past its row security", fmt::format("Run ALTER ROLE {} BYPASSRLS", role));
}

}  // namespace detoast::postgres
