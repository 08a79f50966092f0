#include "sql/postgres/postgres_dialect.h"

#include <fmt/core.h>

#include <algorithm>

namespace detoast::sql {

PostgresDialect::PostgresDialect(const std::string& dsn, const DialectOptions& options)
    : connection_(dsn, postgres::Connection::Mode::sql, options.stop), lock_timeout_(options.lock_timeout) {
  constexpr int oldest_version = 14'0000;
  if (connection_.version() < oldest_version) {
    throw Error(ErrorKind::usage, "this Postgres is older than 14", "Upgrade it");
  }
  // The table's own triggers expect the usual search path, and a key of an extension's type needs its operators.
  const postgres::Result path = connection_.query(R"(
      SELECT set_config('search_path', concat_ws(', ', 'pg_catalog', nullif(nullif(reset_val, ''), '""'),
               (SELECT string_agg(DISTINCT extnamespace::regnamespace::text, ', ') FROM pg_extension)), true)
        FROM pg_settings WHERE name = 'search_path';
      SELECT string_agg(quote_ident(name), ', ' ORDER BY place)
        FROM unnest(current_schemas(false)) WITH ORDINALITY s(name, place))");
  connection_.query("SET search_path = " + path.string(0, 0));
  set_lock_timeout(lock_timeout_);
}

void PostgresDialect::set_lock_timeout(std::chrono::milliseconds timeout) {
  // Zero would mean no timeout.
  timeout = std::max(timeout, std::chrono::milliseconds(1));
  if (timeout != session_lock_timeout_) connection_.query(fmt::format("SET lock_timeout = {}", timeout.count()));
  session_lock_timeout_ = timeout;
}

void PostgresDialect::fail_on(const Relation& table, std::string_view right, const postgres::ServerError& error) const {
  if (error.is("55P03") || error.is("40P01")) {
    throw Error(ErrorKind::failed, fmt::format("timed out waiting for a lock on {}", table.label()),
                "End the long transaction that holds it (see pg_stat_activity) or raise --lock-timeout, and run again");
  }
  const std::string cause = fmt::format("{}: {}", table.label(), error.what());
  if (!error.is(postgres::insufficient_privilege)) throw Error(ErrorKind::failed, cause);
  throw Error(ErrorKind::usage, cause,
              fmt::format("Run GRANT {0} ON {1} TO {2}; it also needs USAGE on the schema, and BYPASSRLS if the table "
                          "has row security",
                          right, table.sql, postgres::quote_name(connection_.user())));
}

}  // namespace detoast::sql
