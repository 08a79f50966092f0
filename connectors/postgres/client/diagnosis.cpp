#include "connectors/postgres/client/diagnosis.h"

#include <fmt/core.h>
#include <libpq-fe.h>
#include <poll.h>

#include <array>

namespace detoast::postgres {
namespace {

using SteadyClock = std::chrono::steady_clock;

// A wait for a row is one for a transaction, and the waiter's lock on the tuple names the table.
constexpr const char* activity_sql = R"(
    SELECT wait_event_type, wait_event,
           (SELECT string_agg(CASE WHEN b.pid = 0 THEN 'a prepared transaction'
                                   ELSE format('the process %s (user %s, application "%s")', b.pid, h.usename,
                                               h.application_name) END, ' and ' ORDER BY b.pid)
              FROM unnest((pg_blocking_pids(a.pid))[:3]) b(pid) LEFT JOIN pg_stat_activity h USING (pid)),
           (SELECT relation::regclass FROM pg_locks
             WHERE pid = a.pid AND relation IS NOT NULL AND (NOT granted OR locktype = 'tuple') LIMIT 1)
      FROM pg_stat_activity a
     WHERE pid = $1 OR $1 = 0 AND wait_event_type = 'Lock' AND application_name = current_setting('application_name'))";

struct SessionPlace {
  std::string dsn, host, address, port;
  std::int64_t process;
};

Diagnosis judge_activity(const PGresult* rows, std::int64_t process, bool is_stream) {
  if (PQresultStatus(rows) != PGRES_TUPLES_OK || (PQntuples(rows) == 0 && process == 0))
    return {true, "the server answers other sessions"};
  if (PQntuples(rows) == 0) return {false, fmt::format("the server no longer has its process {}", process)};
  const auto text = [&](int column) { return std::string_view(PQgetvalue(rows, 0, column)); };
  if (!text(2).empty()) {
    return {true,
            fmt::format("it waits for a lock{}{} that {} holds", text(3).empty() ? "" : " on ", text(3), text(2))};
  }
  if (text(1) == "SyncRep") return {true, "its commit waits for a synchronous standby"};
  if (text(1).starts_with("WalSenderWaitFor") && !is_stream) return {true, "it waits for more WAL"};
  if (text(0) == "Client" || text(0) == "Activity")
    return {false,
            fmt::format("its process {} is idle, so that is frozen or the network has lost the connection", process)};
  return {true, fmt::format("its process {} is at work", process)};
}

Diagnosis diagnose(const SessionPlace& place, std::chrono::seconds patience, bool is_stream) {
  const SteadyClock::time_point began = SteadyClock::now();
  const std::string seconds = std::to_string(patience.count());
  const std::array<const char*, 8> names{
      "fallback_application_name", "dbname", "host", "hostaddr", "port", "connect_timeout", "target_session_attrs"};
  const std::array<const char*, 8> values{
      "detoast", place.dsn.c_str(), place.host.c_str(), place.address.c_str(), place.port.c_str(), seconds.c_str(),
      "any"};
  const std::unique_ptr<PGconn, decltype(&PQfinish)> owner(PQconnectdbParams(names.data(), values.data(), 1), PQfinish);
  PGconn* const connection = owner.get();
  if (PQstatus(connection) != CONNECTION_OK) {
    if (SteadyClock::now() - began < patience / 2 && PQpingParams(names.data(), values.data(), 1) == PQPING_OK)
      return {true, "the server refuses a second connection, so it is not known why"};
    return {false, "it does not answer a new connection either"};
  }
  const std::string process = std::to_string(place.process);
  const char* const parameter = process.c_str();
  PQsendQueryParams(connection, activity_sql, 1, nullptr, &parameter, nullptr, nullptr, 0);
  for (pollfd input{PQsocket(connection), POLLIN, 0}; PQisBusy(connection) != 0;) {
    // A pooler may have no server connection to spare.
    if (poll(&input, 1, static_cast<int>(patience.count() * 1000)) <= 0 || PQconsumeInput(connection) == 0)
      return {place.process == 0, "it does not answer a query on a new connection either"};
  }
  const std::unique_ptr<PGresult, decltype(&PQclear)> rows(PQgetResult(connection), PQclear);
  return judge_activity(rows.get(), place.process, is_stream);
}

}  // namespace

std::string server_name(const pg_conn* connection) {
  return fmt::format("Postgres at {}:{}", PQhost(connection), PQport(connection));
}

ServerWatch::Diagnose diagnosis_of(const pg_conn* connection, const std::string& dsn, std::int64_t process) {
  return std::bind_front(diagnose,
                         SessionPlace{dsn, PQhost(connection), PQhostaddr(connection), PQport(connection), process});
}

}  // namespace detoast::postgres
