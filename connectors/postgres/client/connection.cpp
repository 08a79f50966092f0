#include "connectors/postgres/client/connection.h"

#include <fmt/core.h>
#include <libpq-fe.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <utility>

#include "connectors/postgres/client/diagnosis.h"
#include "connectors/postgres/client/dsn.h"
#include "processor/base/out_of_memory.h"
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

const char* answer_to(std::string_view sql) {
  if (sql.starts_with("CREATE_REPLICATION_SLOT")) return "a new slot";
  return sql.ends_with("COMMIT") ? "a commit" : "the answer to a query";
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

Connection::Connection(const std::string& dsn, Mode mode, const StopFlag& stop)
    : connection_(nullptr, PQfinish), stop_(&stop) {
  check_syntax(dsn);
  open(dsn, mode, false);
  look_for_primary(dsn, mode);
  watch_ = std::make_unique<ServerWatch>(PQsocket(get()), server_name(get()), diagnosis_of(get(), dsn, 0));
  const Result row = run(R"(
      SELECT pg_catalog.pg_backend_pid(), session_user, pg_catalog.current_database(), pg_catalog.pg_is_in_recovery(),
             extract(epoch FROM pg_catalog.pg_postmaster_start_time()))");
  process_ = row.integer(0, 0);
  user_ = row.text(0, 1);
  database_ = row.text(0, 2);
  is_standby_ = row.flag(0, 3);
  server_start_ = row.text(0, 4);
  // A pooler makes up the process id that it greets a client with.
  if (process_ != PQbackendPID(get())) adapt_to_pooler(mode);
  if (!is_pooled())
    watch_ = std::make_unique<ServerWatch>(PQsocket(get()), server_name(get()), diagnosis_of(get(), dsn, process_));
  // A role that only reads by default may still have to write.
  query(session_settings(version()) + (is_standby_ ? "" : "SET default_transaction_read_only = off"));
}

void Connection::open(const std::string& dsn, Mode mode, bool wants_primary) {
  // Poolers refuse even replication=false, and libpq leaves out what is empty.
  const char* replication = mode == Mode::replication ? "database" : setting_in(dsn, "replication") ? "false" : "";
  const std::string timeout_s =
      std::to_string(std::min<std::int64_t>(ServerWatch::timeout() / std::chrono::seconds(1), 10));
  // What stands before `dbname` is a default for the user's string; what follows it overrides that.
  const std::array<const char*, 10> names{
      "fallback_application_name", "connect_timeout", "keepalives_idle", "keepalives_interval", "keepalives_count",
      "target_session_attrs",      "dbname",          "client_encoding", "replication"};
  const std::array<const char*, 10> values{
      "detoast", timeout_s.c_str(), "30", "10", "3", wants_primary ? "primary" : "", dsn.c_str(), "UTF8", replication};
  decltype(connection_) opened(PQconnectdbParams(names.data(), values.data(), 1), PQfinish);
  if (PQstatus(opened.get()) != CONNECTION_OK) {
    if (wants_primary) return;
    const std::string why = one_line(PQerrorMessage(opened.get()));
    if (mode == Mode::replication && why.find("unsupported startup parameter: replication") != std::string::npos)
      throw no_replication_error();
    throw ServerError(connection_error(why), {});
  }
  connection_ = std::move(opened);
  PQsetNoticeReceiver(get(), [](void*, const PGresult*) {}, nullptr);
}

// Of several hosts libpq takes the first that answers, which after a failover is often a standby.
void Connection::look_for_primary(const std::string& dsn, Mode mode) {
  const char* const is_standby = PQparameterStatus(get(), "in_hot_standby");
  const std::string hosts = setting_in(dsn, "host").value_or("") + setting_in(dsn, "hostaddr").value_or("");
  if (is_standby != nullptr && is_standby == std::string_view("on") && hosts.find(',') != std::string::npos &&
      !setting_in(dsn, "target_session_attrs")) {
    open(dsn, mode, true);
  }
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

void Connection::on_warning(std::function<void(const ServerError&, std::string_view origin)> listener) {
  using Listener = decltype(listener);
  query("SET client_min_messages = warning");
  listener_ = std::make_unique<Listener>(std::move(listener));
  const auto receive = [](void* to, const PGresult* notice) {
    const char* const origin = PQresultErrorField(notice, PG_DIAG_SOURCE_FILE);
    if (PQresultErrorField(notice, PG_DIAG_SQLSTATE) != nullptr)
      (*static_cast<Listener*>(to))(ServerError::of(notice), origin != nullptr ? origin : "");
  };
  PQsetNoticeReceiver(get(), receive, listener_.get());
}

std::string Connection::encoding() const {
  const char* const name = PQparameterStatus(get(), "server_encoding");
  return name != nullptr ? name : "";
}

void Connection::take_any_bytes() {
  has_any_bytes_ = encoding() == "SQL_ASCII";
  if (has_any_bytes_) query("SET client_encoding = 'SQL_ASCII'");
}

void Connection::read_any_bytes() {
  const CodePage* const page = CodePage::of(encoding());
  if (page == nullptr) return take_any_bytes();
  query("SET client_encoding = " + quote_text(encoding()));
  code_page_ = page;
  has_any_bytes_ = true;
}

std::string Connection::encoded(const std::string& text) const {
  if (std::optional<std::string> converted = code_page_->from_utf8(text)) return std::move(*converted);
  throw ServerError(fmt::format("a name or a key has a character that the encoding {} lacks", encoding()), "22P05");
}

void Connection::convert(const Result& result) const {
  for (int row = 0; row < result.rows(); ++row) {
    for (int column = 0; column < result.columns(); ++column) {
      if (is_ascii(result.text(row, column))) continue;
      std::string text = code_page_->to_utf8(result.text(row, column));
      if (PQsetvalue(result.get(), row, column, text.data(), static_cast<int>(text.size())) == 0)
        throw std::bad_alloc();
    }
  }
}

int Connection::version() const { return PQserverVersion(get()); }
bool Connection::is_idle() const { return PQtransactionStatus(get()) == PQTRANS_IDLE; }

// A standby shows a commit just before it counts the record as replayed. That record starts within a page's header.
std::string_view Connection::log_end_sql() const {
  if (!is_standby_) return "pg_current_wal_insert_lsn()";
  return R"(CASE WHEN pg_is_in_recovery() THEN (
      SELECT CASE WHEN received >= replayed THEN least(received, replayed + 64) ELSE replayed + 64 END
        FROM pg_last_wal_replay_lsn() replayed, pg_last_wal_receive_lsn() received) ELSE pg_current_wal_insert_lsn() END)";
}

ServerError Connection::error_of(const pg_result* result) const {
  if (PQresultErrorField(result, PG_DIAG_SQLSTATE) != nullptr) return ServerError::of(result);
  if (const std::optional<Error> cut = watch_->why_cut()) return ServerError(*cut);
  const std::string why = one_line(result != nullptr ? PQresultErrorMessage(result) : PQerrorMessage(get()));
  if (why.starts_with("out of memory") || why.starts_with("cannot allocate memory"))
    return ServerError(out_of_memory_error("a row from " + server_name(get())));
  return {fmt::format("lost the connection to {}{}{}", server_name(get()), why.empty() ? "" : ": ", why), {}};
}

bool Connection::wait_for_input(std::chrono::milliseconds wait, const char* what) const {
  pollfd wanted{PQsocket(get()), POLLIN, 0};
  watch_->expect(what);
  if (wanted.fd >= 0 && poll(&wanted, 1, static_cast<int>(wait.count())) <= 0) return false;
  watch_->heard();
  return true;
}

void Connection::send(const std::string& sql, const std::vector<std::string>& parameters) {
  std::vector<std::string> converted;
  converted.reserve(code_page_ != nullptr ? parameters.size() + 1 : 0);
  const auto bytes_of = [&](const std::string& text) {
    return (code_page_ != nullptr ? converted.emplace_back(encoded(text)) : text).c_str();
  };
  std::vector<const char*> values(parameters.size());
  std::ranges::transform(parameters, values.begin(), bytes_of);
  const char* const text = bytes_of(sql);
  watch_->expect(awaited_ = answer_to(sql));
  // A replication connection has only the simple protocol.
  const int sent = values.empty() ? PQsendQuery(get(), text)
                                  : PQsendQueryParams(get(), text, static_cast<int>(values.size()), nullptr,
                                                      values.data(), nullptr, nullptr, 0);
  watch_->heard();
  if (sent == 0) fail();
}

void Connection::await_result() {
  while (!has_answer(std::chrono::milliseconds(100))) stop_->check();
}

std::optional<Result> Connection::next_result() {
  await_result();
  Result result(PQgetResult(get()));
  if (result.get() == nullptr) return std::nullopt;
  if (code_page_ != nullptr) convert(result);
  if (PQresultStatus(result.get()) != PGRES_FATAL_ERROR) return result;
  // Leaves the connection ready for another query.
  watch_->expect(awaited_);
  while (PQstatus(get()) == CONNECTION_OK && Result(PQgetResult(get())).get() != nullptr) {
  }
  if (std::exchange(owns_transaction_, false) && PQstatus(get()) == CONNECTION_OK) PQclear(PQexec(get(), "ROLLBACK"));
  watch_->heard();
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
    if (!wait_for_input(wait, awaited_)) return false;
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
