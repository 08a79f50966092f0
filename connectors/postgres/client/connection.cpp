#include "connectors/postgres/client/connection.h"

#include <fmt/core.h>
#include <libpq-fe.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "processor/base/quoted.h"

namespace detoast::postgres {
namespace {

// The reader's settings decide how values print. No timeout may cut a snapshot short, and row security must fail
// rather than hide rows.
std::string session_settings(int version) {
  std::string sql =
      "SET search_path = ''; SET DateStyle = 'ISO, YMD'; SET IntervalStyle = 'iso_8601'; SET TimeZone = 'UTC';"
      "SET bytea_output = 'hex'; SET extra_float_digits = 3; SET lc_monetary = 'C'; SET row_security = off;"
      "SET standard_conforming_strings = on; SET statement_timeout = 0; SET lock_timeout = 0; SET jit = off;"
      "SET idle_in_transaction_session_timeout = 0; SET array_nulls = on;";
  if (version >= 140000) sql += "SET idle_session_timeout = 0;";
  if (version >= 170000) sql += "SET transaction_timeout = 0;";
  return sql;
}

Error no_replication_error() {
  return {ErrorKind::usage, "--source is a connection pooler that does not pass replication connections on",
          "Give it the address of Postgres itself"};
}

bool is_outage(std::string_view sqlstate) {
  constexpr std::array<std::string_view, 6> codes{"08", "40", "53", "57", object_in_use, lock_not_available};
  return sqlstate.empty() || std::ranges::any_of(codes, [&](auto code) { return sqlstate.starts_with(code); });
}

std::string one_line(std::string_view text) {
  std::string line;
  for (const char c : text) {
    const bool is_space = c == '\n' || c == '\t' || c == ' ';
    if (!is_space || !(line.empty() || line.back() == ' ')) line += is_space ? ' ' : c;
  }
  while (line.ends_with(' ') || line.ends_with('.')) line.pop_back();
  return line;
}

ServerError server_says(const PGresult* result, const char* sqlstate) {
  const char* message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
  // The messages of data exceptions quote the data, and those of a trigger may.
  if (std::string_view(sqlstate).starts_with("22") || message == nullptr) message = "a value cannot be converted";
  if (std::string_view(sqlstate).starts_with("P0"))
    message = "a trigger or function raised an error, which is in the server's log";
  return ServerError(fmt::format("Postgres says: {} (SQLSTATE {})", message, sqlstate), sqlstate);
}

bool sets_replication(const std::string& dsn) {
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> options(PQconninfoParse(dsn.c_str(), nullptr),
                                                                             PQconninfoFree);
  for (const PQconninfoOption* option = options.get(); option != nullptr && option->keyword != nullptr; ++option) {
    if (std::string_view(option->keyword) == "replication") return option->val != nullptr;
  }
  return false;
}

// libpq's own message would quote the string, and with it a password.
void check_syntax(const std::string& dsn) {
  PQconninfoOption* options = PQconninfoParse(dsn.c_str(), nullptr);
  bool valid = options != nullptr;
  for (const PQconninfoOption* option = options; valid && option->keyword != nullptr; ++option) {
    // An unescaped @ or / in a URI's password leaves a part of it in these, which errors do quote.
    const std::string_view name = option->keyword;
    const std::string_view value = option->val != nullptr ? option->val : "";
    if (name == "port") valid = value.find_first_not_of("0123456789,") == std::string_view::npos;
    if (name == "host") valid = value.find('@', 1) == std::string_view::npos;
  }
  PQconninfoFree(options);
  if (valid) return;
  throw Error(ErrorKind::usage, "the Postgres connection string is not valid",
              "Write it as postgresql://USER@HOST:PORT/DATABASE, with any special character percent-encoded, or as "
              "'host=HOST dbname=DATABASE user=USER'");
}

}  // namespace

std::string quote_name(std::string_view name) { return in_double_quotes(name); }
std::string quote_text(std::string_view text) { return in_quotes(text, '\''); }

std::string quote_element(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) quoted.append(c == '"' || c == '\\' ? "\\" : "") += c;
  return quoted + '"';
}

std::string array_literal(const std::vector<std::string>& elements) {
  std::string literal = "{";
  for (const std::string& element : elements) literal.append(literal.size() == 1 ? "" : ",") += quote_element(element);
  return literal + '}';
}

std::string advisory_lock_holders(std::string_view key_sql) {
  return fmt::format(R"(
      SELECT pid FROM pg_locks l JOIN pg_database d ON d.oid = l.database AND d.datname = current_database()
       WHERE locktype = 'advisory' AND granted AND (classid::bigint << 32 | objid::bigint) = {})",
                     key_sql);
}

ServerError::ServerError(const std::string& message, std::string_view sqlstate)
    : Error(is_outage(sqlstate) ? ErrorKind::transient : ErrorKind::failed, message) {
  sqlstate.copy(sqlstate_, sizeof sqlstate_ - 1);
}

Result::Result(pg_result* result) : result_(result, PQclear) {}
int Result::rows() const { return PQntuples(get()); }
int Result::columns() const { return PQnfields(get()); }
bool Result::is_null(int row, int column) const { return PQgetisnull(get(), row, column) != 0; }
Oid Result::type(int column) const { return Oid{PQftype(get(), column)}; }

std::string_view Result::name(int column) const { return PQfname(get(), column); }

std::string_view Result::text(int row, int column) const {
  return {PQgetvalue(get(), row, column), static_cast<std::size_t>(PQgetlength(get(), row, column))};
}

std::int64_t Result::integer(int row, int column) const {
  const std::string_view digits = text(row, column);
  std::int64_t value = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), value);
  return value;
}

Connection::Connection(const std::string& dsn, Mode mode, const StopFlag& stop)
    : connection_(nullptr, PQfinish), stop_(&stop) {
  open(dsn, mode);
  const Result row = run("SELECT pg_catalog.pg_backend_pid(), session_user, pg_catalog.current_database()");
  process_ = row.integer(0, 0);
  user_ = row.text(0, 1);
  database_ = row.text(0, 2);
  // A pooler makes up the process id that it greets a client with.
  if (process_ != PQbackendPID(get())) adapt_to_pooler(mode);
  query(session_settings(version()));
}

void Connection::open(const std::string& dsn, Mode mode) {
  check_syntax(dsn);
  // Poolers refuse even replication=false, and libpq leaves out what is empty.
  const char* replication = mode == Mode::replication ? "database" : sets_replication(dsn) ? "false" : "";
  // What stands before `dbname` is a default for the user's string; what follows it overrides that.
  const std::array<const char*, 10> names{
      "fallback_application_name", "connect_timeout", "keepalives_idle", "keepalives_interval", "keepalives_count",
      "tcp_user_timeout",          "dbname",          "client_encoding", "replication"};
  const std::array<const char*, 10> values{"detoast", "10", "30", "10", "3", "60000", dsn.c_str(), "UTF8", replication};
  connection_.reset(PQconnectdbParams(names.data(), values.data(), 1));
  if (PQstatus(get()) != CONNECTION_OK) {
    const std::string why = one_line(PQerrorMessage(get()));
    if (mode == Mode::replication && why.find("unsupported startup parameter: replication") != std::string::npos)
      throw no_replication_error();
    throw ServerError("cannot connect to Postgres: " + why, {});
  }
  PQsetNoticeReceiver(get(), [](void*, const PGresult*) {}, nullptr);
}

// Neither probe leaves anything in the session.
void Connection::adapt_to_pooler(Mode mode) {
  try {
    // A WAL sender is never shared, but a pooler that ignores the parameter gives an ordinary session instead.
    run(mode == Mode::replication ? "IDENTIFY_SYSTEM" : "BEGIN");
  } catch (const ServerError& error) {
    constexpr std::string_view syntax_error = "42601";
    if (error.is(syntax_error)) throw no_replication_error();
    if (std::string_view(error.what()).find("statement pooling") == std::string_view::npos) throw;
    throw Error(ErrorKind::usage, "the address is a connection pooler in statement mode, which allows no transactions",
                "Give it pool_mode = transaction or session, or use the address of Postgres itself");
  }
  if (mode == Mode::replication) return;
  run("ROLLBACK");
  local_settings_.emplace();
}

void Connection::on_warning(std::function<void(const ServerError&)> listener) {
  using Listener = decltype(listener);
  query("SET client_min_messages = warning");
  listener_ = std::make_unique<Listener>(std::move(listener));
  const auto receive = [](void* to, const PGresult* notice) {
    const char* sqlstate = PQresultErrorField(notice, PG_DIAG_SQLSTATE);
    if (sqlstate != nullptr) (*static_cast<Listener*>(to))(server_says(notice, sqlstate));
  };
  PQsetNoticeReceiver(get(), receive, listener_.get());
}

void Connection::take_any_bytes() {
  const char* const encoding = PQparameterStatus(get(), "server_encoding");
  has_any_bytes_ = encoding != nullptr && std::string_view(encoding) == "SQL_ASCII";
  if (has_any_bytes_) query("SET client_encoding = 'SQL_ASCII'");
}

int Connection::version() const { return PQserverVersion(get()); }
bool Connection::is_idle() const { return PQtransactionStatus(get()) == PQTRANS_IDLE; }

ServerError Connection::error_of(const pg_result* result) const {
  const char* sqlstate = PQresultErrorField(result, PG_DIAG_SQLSTATE);
  if (sqlstate == nullptr) {
    const std::string why = one_line(result != nullptr ? PQresultErrorMessage(result) : PQerrorMessage(get()));
    return ServerError("lost the connection to Postgres" + (why.empty() ? "" : ": " + why), {});
  }
  return server_says(result, sqlstate);
}

bool Connection::wait_for_input(std::chrono::milliseconds wait) const {
  pollfd wanted{PQsocket(get()), POLLIN, 0};
  return wanted.fd < 0 || poll(&wanted, 1, static_cast<int>(wait.count())) > 0;
}

void Connection::send(const std::string& sql, const std::vector<std::string>& parameters) {
  std::vector<const char*> values;
  values.reserve(parameters.size());
  for (const std::string& parameter : parameters) values.push_back(parameter.c_str());
  // A replication connection has only the simple protocol.
  const int sent = values.empty() ? PQsendQuery(get(), sql.c_str())
                                  : PQsendQueryParams(get(), sql.c_str(), static_cast<int>(values.size()), nullptr,
                                                      values.data(), nullptr, nullptr, 0);
  if (sent == 0) fail();
}

std::optional<Result> Connection::next_result() {
  while (PQisBusy(get()) != 0) {
    if (!wait_for_input(std::chrono::milliseconds(100))) {
      stop_->check();
    } else if (PQconsumeInput(get()) == 0) {
      fail();
    }
  }
  Result result(PQgetResult(get()));
  if (result.get() == nullptr) return std::nullopt;
  if (PQresultStatus(result.get()) != PGRES_FATAL_ERROR) return result;
  // Leaves the connection ready for another query.
  while (PQstatus(get()) == CONNECTION_OK && Result(PQgetResult(get())).get() != nullptr) {
  }
  if (std::exchange(owns_transaction_, false) && PQstatus(get()) == CONNECTION_OK) PQclear(PQexec(get(), "ROLLBACK"));
  fail(result.get());
}

Result Connection::run(const std::string& sql, const std::vector<std::string>& parameters) {
  send(sql, parameters);
  Result last(nullptr);
  while (std::optional<Result> result = next_result()) {
    last = std::move(*result);
    if (PQresultStatus(last.get()) == PGRES_COPY_BOTH) break;
  }
  return last;
}

void Connection::begin_own_transaction() {
  if (!local_settings_ || !is_idle()) return;
  run(local_settings_->sql() + "BEGIN");
  owns_transaction_ = true;
}

void Connection::end_own_transaction() {
  if (std::exchange(owns_transaction_, false) && !is_idle()) run("COMMIT");
}

// The settings go in a text of their own, since the server reads all of a text before it runs any.
Result Connection::query(const std::string& sql, const std::vector<std::string>& parameters) {
  if (!local_settings_) return run(sql, parameters);
  Result last(nullptr);
  for (const std::string_view statement : split_statements(sql)) {
    if (const std::optional<std::string> local = local_settings_->take(statement)) {
      if (!is_idle()) run(*local);
    } else if (opens_transaction(statement)) {
      owns_transaction_ = false;
      run((is_idle() ? local_settings_->sql() : "").append(statement));
    } else {
      begin_own_transaction();
      last = run(std::string(statement), parameters);
    }
  }
  end_own_transaction();
  return last;
}

void Connection::stream(const std::string& sql, const std::vector<std::string>& parameters) {
  begin_own_transaction();
  send(sql, parameters);
  if (PQsetSingleRowMode(get()) == 0) fail();
}

bool Connection::has_answer(std::chrono::milliseconds wait) {
  while (PQisBusy(get()) != 0) {
    if (!wait_for_input(wait)) return false;
    if (PQconsumeInput(get()) == 0) fail();
  }
  return true;
}

std::optional<Result> Connection::next_row() {
  while (std::optional<Result> result = next_result()) {
    if (PQresultStatus(result->get()) == PGRES_SINGLE_TUPLE) return result;
  }
  end_own_transaction();
  return std::nullopt;
}

}  // namespace detoast::postgres
