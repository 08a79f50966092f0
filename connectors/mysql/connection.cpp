#include "connectors/mysql/connection.h"

#include <fmt/core.h>
#include <mysql.h>

#include <algorithm>
#include <array>
#include <cstdlib>

namespace detoast::mysql {
namespace {

bool is_among(unsigned number, std::initializer_list<unsigned> numbers) {
  return std::ranges::count(numbers, number) > 0;
}

/// Many messages quote a value or the statement. Those about access, names, locks and the connection do not.
bool is_safe_to_show(unsigned number) {
  constexpr unsigned first_client_error = 2000;
  constexpr unsigned last_client_error = 2999;
  return (number >= first_client_error && number <= last_client_error) ||
         is_among(number, {1040, 1044, 1045, 1048, 1049, 1054, 1129, 1130, 1142, 1143, 1146, 1153, 1205, 1213,
                           1227, 1290, 1345, 1359, 1360, 1406, 1419, 1442, 1449, 1698, 3159, 3572, 3819, 4025});
}

const char* or_null(const std::string& text) { return text.empty() ? nullptr : text.c_str(); }

}  // namespace

std::string quote_name(std::string_view name) {
  std::string quoted = "`";
  for (const char c : name) quoted.append(c == '`' ? 2 : 1, c);
  return quoted + '`';
}

std::string quote_text(std::string_view text) {
  std::string quoted = "'";
  quoted.reserve(text.size() + 2);
  for (const char c : text) {
    if (c == '\0') {
      quoted += "\\0";
    } else {
      quoted.append(c == '\'' || c == '\\' ? 2 : 1, c);
    }
  }
  return quoted + '\'';
}

ServerError::ServerError(const std::string& message, unsigned number, std::string_view sqlstate)
    : Error(ErrorKind::failed, message),
      number_(number),
      is_bad_value_(sqlstate.starts_with("22") || sqlstate.starts_with("23") || is_among(number, {1265, 1366, 3819})) {}

bool ServerError::is_lock_timeout() const { return is_among(number_, {1205, 1213, 3572}); }
bool ServerError::is_access_denied() const { return is_among(number_, {1044, 1142, 1143, 1227, 1345}); }

Connection::Connection(const Address& address) : connection_(mysql_init(nullptr), mysql_close) {
  MYSQL* const client = connection_.get();
  const unsigned timeout_s = 10;
  const unsigned no = 0;
  const my_bool yes = 1;
  mysql_options(client, MYSQL_READ_DEFAULT_GROUP, "client");
  mysql_options(client, MYSQL_OPT_CONNECT_TIMEOUT, &timeout_s);
  mysql_options(client, MYSQL_OPT_LOCAL_INFILE, &no);
  const char* socket = nullptr;
  for (const auto& [name, value] : address.parameters) {
    if (name == "socket") socket = value.c_str();
    if (name == "ssl-cert") mysql_options(client, MYSQL_OPT_SSL_CERT, value.c_str());
    if (name == "ssl-key") mysql_options(client, MYSQL_OPT_SSL_KEY, value.c_str());
    if (name != "ssl-ca") continue;
    mysql_options(client, MYSQL_OPT_SSL_CA, value.c_str());
    mysql_options(client, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &yes);
  }
  // Otherwise "localhost" means the default socket, whatever the port.
  const unsigned tcp = MYSQL_PROTOCOL_TCP;
  if (address.port != 0 && socket == nullptr) mysql_options(client, MYSQL_OPT_PROTOCOL, &tcp);
  const char* const password = address.password ? address.password->c_str() : std::getenv("MYSQL_PWD");
  if (mysql_real_connect(client, or_null(address.host), or_null(address.user), password, or_null(address.database),
                         address.port, socket, 0) == nullptr) {
    fail("cannot connect to MySQL");
  }
  if (address.parameters.contains("ssl-ca") && mysql_get_ssl_cipher(client) == nullptr) {
    throw Error(ErrorKind::usage, "the MySQL server offers no TLS", "Enable it there, or leave out ssl-ca");
  }
  query("SET NAMES utf8mb4, sql_mode = 'STRICT_ALL_TABLES', time_zone = '+00:00', autocommit = 1");
}

bool Connection::is_mariadb() const { return mariadb_connection(connection_.get()) != 0; }

void Connection::fail(std::string_view prefix) const {
  MYSQL* const client = connection_.get();
  const unsigned number = mysql_errno(client);
  const char* const message = is_safe_to_show(number) ? mysql_error(client) : "the statement failed";
  throw ServerError(fmt::format("{}: {} (error {})", prefix, message, number), number, mysql_sqlstate(client));
}

Connection::Rows Connection::query(const std::string& sql) {
  MYSQL* const client = connection_.get();
  if (mysql_real_query(client, sql.data(), sql.size()) != 0) fail("MySQL says");
  const std::unique_ptr<MYSQL_RES, void (*)(MYSQL_RES*)> result(mysql_store_result(client), mysql_free_result);
  if (mysql_errno(client) != 0) fail("MySQL says");
  Rows rows;
  while (MYSQL_ROW cells = result ? mysql_fetch_row(result.get()) : nullptr) {
    const unsigned long* const sizes = mysql_fetch_lengths(result.get());
    std::vector<std::string>& row = rows.emplace_back();
    for (unsigned i = 0; i < mysql_num_fields(result.get()); ++i)
      row.emplace_back(cells[i] != nullptr ? cells[i] : "", sizes[i]);
  }
  return rows;
}

}  // namespace detoast::mysql
