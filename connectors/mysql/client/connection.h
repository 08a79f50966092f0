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
struct st_mysql_res;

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
  bool is_missing_table() const { return number_ == 1049 || number_ == 1146; }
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

/// Runs `call` on a source. An outage is then ErrorKind::transient, and no error is taken for one of a MySQL sink.
template <class Call>
decltype(auto) on_source(const Call& call) {
  try {
    return call();
  } catch (const ServerError& error) {
    const bool is_refused =
        error.is_access_denied() || error.number() == wrong_login || error.number() == insecure_transport;
    const ErrorKind kind = is_refused ? ErrorKind::usage : error.is_outage() ? ErrorKind::transient : error.kind();
    throw error.reworded(kind, error.cause(), error.fix());
  }
}

/// A session with MariaDB or MySQL, in utf8mb4, UTC and strict mode. It also reads the [client] group of the option
/// files, and MYSQL_PWD.
class Connection {
 public:
  /// Rows in text form, with NULL as an empty string.
  using Rows = std::vector<std::vector<std::string>>;

  using Row = std::span<const std::optional<std::string_view>>;
  using RowVisitor = std::function<void(Row row)>;

  /// With `stop`, it is a sink's: a text may hold several statements, an UPDATE counts the rows that it finds, and a
  /// wait for the server ends with ErrorKind::stopped when a stop is requested.
  explicit Connection(const Address& address, const StopFlag* stop = nullptr)
      : Connection(address, stop, std::nullopt) {}

  Connection(Connection&&) = default;
  Connection& operator=(Connection&&) = delete;
  ~Connection();

  /// Returns the rows of the last statement.
  Rows query(const std::string& sql);
  /// Runs one query, whose rows are never all in memory.
  void stream(const std::string& sql, const RowVisitor& visit);
  /// Starts statements that return no rows. take_count() then waits for each in turn, and returns how many rows it has
  /// found. None runs after one that fails.
  void send(std::string_view sql);
  std::uint64_t take_count();
  /// Starts one query. next_row() then gives each row, which lives until the next call, and at the end an empty one.
  void open_rows(const std::string& sql);
  Row next_row();
  /// The next statement first reads them all.
  bool has_rows_left() const { return result_ != nullptr; }

  /// Sends a command whose answer never ends. From then on the session is good only for receive(), which gives the
  /// bytes of that answer. It returns zero if none came in time.
  void start_stream(std::uint8_t command, std::string_view arguments);
  std::size_t receive(char* buffer, std::size_t size, std::optional<std::chrono::milliseconds> wait);

  bool is_mariadb() const;
  std::uint64_t session() const;
  /// Its waits are no obstacle to the pipeline.
  void hush() { watch_->hush(); }

 private:
  /// With `patience`, no wait takes longer, and nothing watches them.
  Connection(const Address& address, const StopFlag* stop, std::optional<std::chrono::seconds> patience);
  static Diagnosis diagnose(const Address& address, std::uint64_t session, std::chrono::seconds patience,
                            bool is_stream);
  template <class Call>
  auto waiting(const Call& call);

  [[noreturn]] void fail(bool is_connecting = false) const;

  void read_result();
  void use_result();
  void visit_rows(const RowVisitor& visit);

  std::unique_ptr<st_mysql, void (*)(st_mysql*)> connection_;
  std::unique_ptr<ServerWatch> watch_;
  std::shared_ptr<st_mysql_res> result_;
  std::vector<std::optional<std::string_view>> row_;
  /// Such as "MySQL at db:3306".
  std::string server_;
  bool needs_tls_;
  const StopFlag* stop_;
  /// No result of the last text has been read.
  bool awaits_first_ = false;
};

}  // namespace detoast::mysql
