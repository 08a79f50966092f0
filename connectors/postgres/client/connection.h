#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/postgres/client/code_page.h"
#include "connectors/postgres/client/local_settings.h"
#include "connectors/postgres/client/result.h"
#include "connectors/postgres/client/server_error.h"
#include "processor/base/server_watch.h"
#include "processor/base/stop_flag.h"

struct pg_conn;

namespace detoast::postgres {

std::string quote_name(std::string_view name);
/// A string literal, under standard_conforming_strings.
std::string quote_text(std::string_view text);
/// A text in double quotes, as it stands in an array or an hstore.
std::string quote_element(std::string_view text);
/// A Postgres array of these texts, to be passed as one parameter.
std::string array_literal(const std::vector<std::string>& elements);

/// A query of the `pid` that holds an advisory lock in this database. `key_sql` gives its bigint.
std::string advisory_lock_holders(std::string_view key_sql);

/// A session whose settings make every value print the same way on every server. Each wait for the server ends with
/// ErrorKind::stopped when a stop is requested, after which the connection is of no more use.
///
/// A pooler may hand the server's session to another client after any transaction, and no client can tell for sure
/// that it will not. So through a pooler every statement runs in a transaction, the caller's or one of its own, and
/// each SET and RESET is made local and repeated in every transaction. What else outlasts a transaction is the
/// caller's to avoid if is_pooled(): set_config(..., false), session locks, named statements and temporary tables.
class Connection {
 public:
  enum class Mode : std::uint8_t { sql, replication };

  /// `dsn` is a libpq connection string or URI. It never appears in an error. Throws ErrorKind::usage for a pooler
  /// that allows no transactions or, in Mode::replication, does not pass replication on.
  Connection(const std::string& dsn, Mode mode, const StopFlag& stop);

  /// Without parameters `sql` may hold several statements, and the last one's result is returned.
  Result query(const std::string& sql, const std::vector<std::string>& parameters = {});

  /// Starts a query whose rows are then taken one at a time, so that they are never all in memory.
  void stream(const std::string& sql, const std::vector<std::string>& parameters = {});
  std::optional<Result> next_row();
  /// True if next_row() would not have to wait. It gives up once the server is silent for `wait`.
  bool has_answer(std::chrono::milliseconds wait);

  /// In a SQL_ASCII database, has texts pass as the bytes that they are. Otherwise they must be UTF-8.
  void take_any_bytes();
  /// The same for a source. From a database with a CodePage, the texts are converted as that does.
  void read_any_bytes();
  /// Texts from this server need not be UTF-8.
  bool has_any_bytes() const { return has_any_bytes_; }
  /// Null unless read_any_bytes() has found one. A column's name in a result, and a stream, are not converted.
  const CodePage* code_page() const { return code_page_; }
  std::string encoding() const;

  /// Such as 150004.
  int version() const;
  /// As when it connected.
  bool is_standby() const { return is_standby_; }
  /// Tells servers apart, and the runs of one.
  const std::string& server_start() const { return server_start_; }
  /// SQL for an LSN that is above the commit of every transaction that an earlier snapshot has seen, and that the log
  /// is about to reach.
  std::string_view log_end_sql() const;
  /// The server's session may be another in each transaction. Never true of a replication connection.
  bool is_pooled() const { return local_settings_.has_value(); }
  /// The server process, unless is_pooled().
  std::int64_t process() const { return process_; }
  /// As the server knows them; a pooler may have other names.
  std::string user() const { return user_; }
  std::string database() const { return database_; }

  /// Hands the server's warnings to `listener`, during the call that reads them. It must not throw.
  /// `origin` is the file of Postgres's code that gave the warning, which unlike the text is never translated.
  void on_warning(std::function<void(const ServerError&, std::string_view origin)> listener);

  // For the replication and pipeline protocols.
  pg_conn* get() const { return connection_.get(); }
  /// Has the deadline for this connection's waits.
  ServerWatch& watch() const { return *watch_; }
  /// Returns false if nothing has come within `wait`. It reads nothing. The wait for `what`, which must live for ever,
  /// goes on until something comes.
  bool wait_for_input(std::chrono::milliseconds wait, const char* what) const;
  /// The error of a failed result or, if there is none, of the connection.
  ServerError error_of(const pg_result* result) const;
  [[noreturn]] void fail(const pg_result* result = nullptr) const { throw error_of(result); }

 private:
  void open(const std::string& dsn, Mode mode, bool wants_primary);
  void look_for_primary(const std::string& dsn, Mode mode);
  std::string encoded(const std::string& text) const;
  void convert(const Result& result) const;
  void await_result();
  void adapt_to_pooler(Mode mode);
  void send(const std::string& sql, const std::vector<std::string>& parameters);
  std::optional<Result> next_result();
  /// Sends the text as it is.
  Result run(const std::string& sql, const std::vector<std::string>& parameters = {});
  bool is_idle() const;
  void begin_own_transaction();
  void end_own_transaction();

  /// libpq has its address, so it outlives the connection and does not move.
  std::unique_ptr<std::function<void(const ServerError&, std::string_view origin)>> listener_;
  std::unique_ptr<pg_conn, void (*)(pg_conn*)> connection_;
  std::unique_ptr<ServerWatch> watch_;
  const StopFlag* stop_;
  /// The answer that the last statement waits for.
  const char* awaited_ = "";
  const CodePage* code_page_ = nullptr;
  std::string server_start_;
  bool is_standby_ = false;
  std::int64_t process_ = 0;
  std::string user_;
  std::string database_;
  /// Only through a pooler.
  std::optional<LocalSettings> local_settings_;
  /// The open transaction is not the caller's, and ends with the query.
  bool owns_transaction_ = false;
  bool has_any_bytes_ = false;
};

}  // namespace detoast::postgres
