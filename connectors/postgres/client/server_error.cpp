#include "connectors/postgres/client/server_error.h"

#include <fmt/core.h>
#include <libpq-fe.h>

#include <algorithm>
#include <array>

#include "processor/base/codes.h"

namespace detoast::postgres {
namespace {

bool is_outage(std::string_view sqlstate) {
  constexpr std::array<std::string_view, 6> codes{"08", "40", "53", "57", object_in_use, lock_not_available};
  return sqlstate.empty() || std::ranges::any_of(codes, [&](auto code) { return sqlstate.starts_with(code); });
}

std::string_view field_of(const PGresult* result, int code) {
  const char* const text = PQresultErrorField(result, code);
  return text != nullptr ? text : "";
}

}  // namespace

std::string one_line(std::string_view text) {
  std::string line;
  for (const char c : text) {
    const bool is_space = c == '\n' || c == '\t' || c == ' ';
    if (!is_space || !(line.empty() || line.back() == ' ')) line += is_space ? ' ' : c;
  }
  while (line.ends_with(' ') || line.ends_with('.')) line.pop_back();
  return line;
}

// libpq gives no SQLSTATE for these. They stay transient, so that a pipeline outlasts the change of a password.
Error connection_error(const std::string& why) {
  const auto has = [&](std::string_view part) { return why.find(part) != std::string::npos; };
  const std::string cause = "cannot connect to Postgres: " + why.substr(0, why.find(" Is the server running"));
  if (has("FATAL: database") && has("does not exist"))
    return {ErrorKind::transient, cause, "Check the database's name"};
  if (has("invalid port number")) return {ErrorKind::usage, cause, "Give it a port from 1 to 65535"};
  if (has("certificate verify failed") || has("root certificate file") || has("does not match host name"))
    return {ErrorKind::transient, cause, "Check the host's name, and give sslrootcert=FILE the server's authority"};
  if (!has("authentication") && !has("pg_hba.conf") && !has("no password supplied") && !has("client certificate"))
    return {ErrorKind::transient, cause};
  return Error(ErrorKind::transient, cause,
               "Check the user and the password, or sslcert and sslkey, against the server's pg_hba.conf")
      .coded(codes::login_refused);
}

ServerError::ServerError(const std::string& message, std::string_view sqlstate)
    : ServerError(Error(is_outage(sqlstate) ? ErrorKind::transient : ErrorKind::failed, message), sqlstate) {}

ServerError::ServerError(const Error& error, std::string_view sqlstate) : Error(error) {
  sqlstate.copy(sqlstate_, sizeof sqlstate_ - 1);
}

ServerError ServerError::of(const pg_result* result) {
  const std::string_view sqlstate = field_of(result, PG_DIAG_SQLSTATE);
  std::string_view message = field_of(result, PG_DIAG_MESSAGE_PRIMARY);
  // The messages of data exceptions quote the data, and those of a trigger may.
  if (sqlstate.starts_with("22") || message.empty()) message = "a value cannot be converted";
  if (sqlstate == "22021" || sqlstate == "22P05")
    message = "a text has a character that cannot be converted between the database's encoding and UTF-8";
  if (sqlstate.starts_with("P0")) message = "a trigger or function raised an error, which is in the server's log";
  const std::string cause = fmt::format("Postgres says: {} (SQLSTATE {})", message, sqlstate);
  if (field_of(result, PG_DIAG_MESSAGE_HINT).find("max_locks_per_transaction") == std::string_view::npos)
    return {cause, sqlstate};
  return ServerError(
      {ErrorKind::transient, cause,
       "Its table of locks is full. Raise max_locks_per_transaction, so that this times max_connections is "
       "at least twice the number of tables and partitions, and restart Postgres"},
      sqlstate);
}

}  // namespace detoast::postgres
