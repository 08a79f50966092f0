#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/postgres/client/local_settings.h"
#include "detoast/error.h"
#include "processor/base/stop_flag.h"

struct pg_conn;
struct pg_result;

namespace detoast::postgres {

enum class Oid : std::uint32_t {};
inline std::string to_string(Oid oid) { return std::to_string(static_cast<std::uint32_t>(oid)); }

std::string quote_name(std::string_view name);
/// A string literal, under standard_conforming_strings.
std::string quote_text(std::string_view text);
/// A text in double quotes, as it stands in an array or an hstore.
std::string quote_element(std::string_view text);
/// A Postgres array of these texts, to be passed as one parameter.
std::string array_literal(const std::vector<std::string>& elements);

/// A query of the `pid` that holds an advisory lock in this database. `key_sql` gives its bigint.
std::string advisory_lock_holders(std::string_view key_sql);

/// An error from the server or the connection to it. Outages are ErrorKind::transient.
class ServerError : public Error {
 public:
  ServerError(const std::string& message, std::string_view sqlstate);
  /// `code` is an SQLSTATE, or the first two characters that name its class.
  bool is(std::string_view code) const { return std::string_view(sqlstate_).starts_with(code); }

 private:
  char sqlstate_[6] = {};
};

inline constexpr std::string_view insufficient_privilege = "42501";
inline constexpr std::string_view undefined_object = "42704";
inline constexpr std::string_view serialization_failure = "40001";
inline constexpr std::string_view object_in_use = "55006";
inline constexpr std::string_view lock_not_available = "55P03";

/// Rows in text form. Views live as long as the result.
class Result {
 public:
  explicit Result(pg_result* result);

  int rows() const;
  int columns() const;
  bool is_null(int row, int column) const;
  /// Empty for NULL.
  std::string_view text(int row, int column) const;
  std::string string(int row, int column) const { return std::string(text(row, column)); }
  /// Zero for NULL.
  std::int64_t integer(int row, int column) const;
  Oid oid(int row, int column) const { return Oid{static_cast<std::uint32_t>(integer(row, column))}; }
  bool flag(int row, int column) const { return text(row, column) == "t"; }
  Oid type(int column) const;
  std::string_view name(int column) const;
  pg_result* get() const { return result_.get(); }

 private:
  std::unique_ptr<pg_result, void (*)(pg_result*)> result_;
};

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
  /// Texts from this server need not be UTF-8.
  bool has_any_bytes() const { return has_any_bytes_; }

  /// Such as 150004.
  int version() const;
  /// The server's session may be another in each transaction. Never true of a replication connection.
  bool is_pooled() const { return local_settings_.has_value(); }
  /// The server process, unless is_pooled().
  std::int64_t process() const { return process_; }
  /// As the server knows them; a pooler may have other names.
  std::string user() const { return user_; }
  std::string database() const { return database_; }

  /// Hands the server's warnings to `listener`, during the call that reads them. It must not throw.
  void on_warning(std::function<void(const ServerError&)> listener);

  // For the replication and pipeline protocols.
  pg_conn* get() const { return connection_.get(); }
  /// Returns false if nothing has come within `wait`. It reads nothing.
  bool wait_for_input(std::chrono::milliseconds wait) const;
  /// The error of a failed result or, if there is none, of the connection.
  ServerError error_of(const pg_result* result) const;
  [[noreturn]] void fail(const pg_result* result = nullptr) const { throw error_of(result); }

 private:
  void open(const std::string& dsn, Mode mode);
  void adapt_to_pooler(Mode mode);
  void send(const std::string& sql, const std::vector<std::string>& parameters);
  std::optional<Result> next_result();
  /// Sends the text as it is.
  Result run(const std::string& sql, const std::vector<std::string>& parameters = {});
  bool is_idle() const;
  void begin_own_transaction();
  void end_own_transaction();

  /// libpq has its address, so it outlives the connection and does not move.
  std::unique_ptr<std::function<void(const ServerError&)>> listener_;
  std::unique_ptr<pg_conn, void (*)(pg_conn*)> connection_;
  const StopFlag* stop_;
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
