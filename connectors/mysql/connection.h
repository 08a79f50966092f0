#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/mysql/address.h"
#include "detoast/error.h"

struct st_mysql;

namespace detoast::mysql {

std::string quote_name(std::string_view name);
/// A string literal for a Connection, whose sql_mode has backslash escapes.
std::string quote_text(std::string_view text);

/// An error from the server or the connection to it.
class ServerError : public Error {
 public:
  ServerError(const std::string& message, unsigned number, std::string_view sqlstate);

  unsigned number() const { return number_; }
  bool is_lock_timeout() const;
  bool is_access_denied() const;
  /// True if a value does not fit its column or a constraint.
  bool is_bad_value() const { return is_bad_value_; }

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

  explicit Connection(const Address& address);

  /// Runs one statement.
  Rows query(const std::string& sql);
  bool is_mariadb() const;

 private:
  [[noreturn]] void fail(std::string_view prefix) const;

  std::unique_ptr<st_mysql, void (*)(st_mysql*)> connection_;
};

}  // namespace detoast::mysql
