#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/mysql/client/address.h"
#include "detoast/error.h"
#include "processor/base/server_watch.h"
#include "processor/base/stop_flag.h"

struct st_mysql;

namespace detoast::mysql {

std::string quote_name(std::string_view name);
/// A string literal for a Connection, whose sql_mode has backslash escapes.
std::string quote_text(std::string_view text);
void append_quoted(std::string& out, std::string_view text);

inline constexpr unsigned wrong_login = 1045;
inline constexpr unsigned insecure_transport = 3159;

/// An error from the server or the connection to it.
class ServerError : public Error {
 public:
  ServerError(const Error& error, unsigned number, std::string_view sqlstate);

  unsigned number() const { return number_; }
  bool is_lock_timeout() const;
  bool is_access_denied() const;
  /// True if a value does not fit its column or a constraint.
  bool is_bad_value() const { return is_bad_value_; }
  /// True if the same statement may succeed later.
  bool is_outage() const;

  /// The column that the server's own message names; empty if it names none.
  std::string column;

 private:
  unsigned number_;
  bool is_bad_value_;
};

/// A session with MariaDB or MySQL, in utf8mb4, UTC and strict mode. It also reads the [client] group of the option
/// files, and MYSQL_PWD.
class Connection {
 public:
  /// Rows in text form, with NULL as an empty string.
  using Rows = std::vector<std::vector<std::string>>;

  using RowVisitor = std::function<void(std::span<const std::optional<std::string_view>> row)>;

  /// With `stop`, it is a sink's: a text may hold several statements, an UPDATE counts the rows that it finds, and a
  /// wait for the server ends with ErrorKind::stopped when a stop is requested.
  explicit Connection(const Address& address, const StopFlag* stop = nullptr)
      : Connection(address, stop, std::nullopt) {}

  /// Returns the rows of the last statement.
  Rows query(const std::string& sql);
  /// Runs one query, whose rows are never all in memory.
  void stream(const std::string& sql, const RowVisitor& visit);
  /// Starts statements that return no rows. take_count() then waits for each in turn, and returns how many rows it has
  /// found. None runs after one that fails.
  void send(std::string_view sql);
  std::uint64_t take_count();
  bool is_mariadb() const;

 private:
  /// With `patience`, no wait takes longer, and nothing watches them.
  Connection(const Address& address, const StopFlag* stop, std::optional<std::chrono::seconds> patience);
  static Diagnosis diagnose(const Address& address, std::uint64_t session, std::chrono::seconds patience);
  template <class Call>
  auto waiting(const Call& call);

  [[noreturn]] void fail(bool is_connecting = false) const;

  void read_result();
  void visit_rows(const RowVisitor& visit);

  std::unique_ptr<st_mysql, void (*)(st_mysql*)> connection_;
  std::unique_ptr<ServerWatch> watch_;
  /// Such as "MySQL at db:3306".
  std::string server_;
  bool needs_tls_;
  const StopFlag* stop_;
  /// No result of the last text has been read.
  bool awaits_first_ = false;
};

}  // namespace detoast::mysql
