#include "connectors/mysql/client/connection.h"

#include <fmt/core.h>
#include <mysql.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "processor/base/codes.h"
#include "processor/base/keep_alive.h"
#include "processor/base/quoted.h"

namespace detoast::mysql {
namespace {

bool is_among(unsigned number, std::initializer_list<unsigned> numbers) {
  return std::ranges::count(numbers, number) > 0;
}

bool is_client_error(unsigned number) { return number >= 2000 && number <= 2999; }

/// Many messages quote a value or the statement. Those about access, names, locks and the connection do not.
bool is_safe_to_show(unsigned number) {
  return is_client_error(number) || is_among(number, {1021, 1050, 1053, 1059, 1060, 1071, 1103, 1114, 1117, 1118,
                                                      1166, 1170, 1264, 1364, 1451, 1452, 1553, 1828, 1927, 3730}) ||
         is_among(number, {1040, 1044, 1045, 1048, 1049, 1054, 1129, 1130, 1142, 1143, 1146, 1153, 1205, 1213,
                           1227, 1290, 1345, 1359, 1360, 1406, 1419, 1442, 1449, 1698, 3159, 3572, 3819, 4025});
}

// Such messages end with: for column 'NAME' at row 1. MariaDB has `DATABASE`.`TABLE`.`NAME`.
std::string column_in(std::string_view message) {
  const std::size_t end = message.rfind(" at row ");
  if (end == std::string_view::npos || end < 2 || message.rfind("for column ", end) == std::string_view::npos)
    return {};
  const std::size_t start = message.rfind(message[end - 1], end - 2) + 1;
  return std::string(message.substr(start, end - 1 - start));
}

constexpr my_bool yes = 1;

std::string name_of(const Address& address) {
  if (address.parameters.contains("socket")) return "MySQL at " + address.parameters.at("socket");
  return fmt::format("MySQL at {}:{}", address.host.empty() ? "localhost" : address.host,
                     address.port == 0 ? 3306 : address.port);
}

const char* or_null(const std::string& text) { return text.empty() ? nullptr : text.c_str(); }

}  // namespace

std::string quote_name(std::string_view name) { return in_quotes(name, '`'); }

void append_quoted(std::string& out, std::string_view text) {
  static constexpr auto is_special = [](char c) { return c == '\0' || c == '\'' || c == '\\'; };
  out += '\'';
  for (const char* at = text.begin();; ++at) {
    const char* const plain = std::exchange(at, std::find_if(at, text.end(), is_special));
    out.append(plain, at);
    if (at == text.end()) break;
    out += *at == '\0' ? "\\0" : *at == '\'' ? "''" : "\\\\";
  }
  out += '\'';
}

std::string quote_text(std::string_view text) {
  std::string quoted;
  append_quoted(quoted, text);
  return quoted;
}

ServerError::ServerError(const Error& error, unsigned number, std::string_view sqlstate)
    : Error(error),
      number_(number),
      is_bad_value_(sqlstate.starts_with("22") || sqlstate.starts_with("23") || is_among(number, {1265, 1366, 3819})) {}

bool ServerError::is_lock_timeout() const { return is_among(number_, {1205, 1213, 3572}); }
bool ServerError::is_outage() const {
  return is_client_error(number_) || is_lock_timeout() ||
         is_among(number_, {1021, 1040, 1047, 1053, 1114, 1158, 1159, 1160, 1161, 1180, 1203, 1290, 1317, 1412, 1836,
                            1927, 3101, 4031});
}

bool ServerError::is_access_denied() const { return is_among(number_, {1044, 1142, 1143, 1227, 1345}); }

Connection::Connection(const Address& address, const StopFlag* stop, std::optional<std::chrono::seconds> patience)
    : connection_(mysql_init(nullptr), mysql_close),
      server_(name_of(address)),
      needs_tls_(address.needs_tls()),
      stop_(stop) {
  MYSQL* const client = connection_.get();
  const auto timeout_s = static_cast<unsigned>(
      patience
          .value_or(std::min(std::chrono::ceil<std::chrono::seconds>(ServerWatch::timeout()), std::chrono::seconds(10)))
          .count());
  if (patience) mysql_options(client, MYSQL_OPT_READ_TIMEOUT, &timeout_s);
  if (needs_tls_) mysql_options(client, MYSQL_OPT_SSL_ENFORCE, &yes);
  const unsigned no = 0;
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
                         address.port, socket,
                         stop != nullptr ? CLIENT_MULTI_STATEMENTS | CLIENT_FOUND_ROWS : 0) == nullptr) {
    fail(true);
  }
  if (needs_tls_ && mysql_get_ssl_cipher(client) == nullptr) {
    throw Error(ErrorKind::usage, "the MySQL server offers no TLS",
                "Enable it there, or leave out ssl-ca and ssl-mode");
  }
  keep_alive(mysql_get_socket(client));
  if (!patience) {
    const auto look = [address, session = mysql_thread_id(client)](std::chrono::seconds wait, bool is_stream) {
      return diagnose(address, session, wait, is_stream);
    };
    watch_ = std::make_unique<ServerWatch>(mysql_get_socket(client), server_, look);
  }
  // A limit of the server's or the user's would cut results short with no error.
  query(
      fmt::format("SET NAMES utf8mb4, sql_mode = 'STRICT_ALL_TABLES', time_zone = '+00:00', autocommit = 1, "
                  "sql_select_limit = 18446744073709551615, {} = 0",
                  is_mariadb() ? "max_statement_time" : "max_execution_time"));
}

// Only a user with the PROCESS right is told who holds a lock.
Diagnosis Connection::diagnose(const Address& address, std::uint64_t session, std::chrono::seconds patience,
                               bool is_stream) {
  std::optional<Connection> other;
  Diagnosis diagnosis{false, "it does not answer a new connection either"};
  try {
    other.emplace(Connection(address, nullptr, patience));
    const Rows rows =
        other->query(fmt::format("SELECT COMMAND, STATE FROM information_schema.PROCESSLIST WHERE ID = {}", session));
    if (rows.empty()) return {false, fmt::format("the server no longer has its session {}", session)};
    if (is_stream && rows[0][1].find("has sent all binlog") != std::string::npos)
      return {false, fmt::format("its session {} has sent all, so the network has lost the connection", session)};
    if (rows[0][0] == "Sleep")
      return {false, fmt::format("its session {} is idle, so the network has lost the connection", session)};
    diagnosis = {true, fmt::format("its session {} is in the state \"{}\"", session, rows[0][1])};
    const Rows holders = other->query(fmt::format(
        R"(
        SELECT h.trx_mysql_thread_id, p.USER FROM {} JOIN information_schema.INNODB_TRX r ON r.trx_id = requesting
               JOIN information_schema.INNODB_TRX h ON h.trx_id = blocking
               LEFT JOIN information_schema.PROCESSLIST p ON p.ID = h.trx_mysql_thread_id
         WHERE r.trx_mysql_thread_id = {})",
        other->is_mariadb() ? "(SELECT requesting_trx_id requesting, blocking_trx_id blocking FROM "
                              "information_schema.INNODB_LOCK_WAITS) w"
                            : "(SELECT REQUESTING_ENGINE_TRANSACTION_ID requesting, BLOCKING_ENGINE_TRANSACTION_ID "
                              "blocking FROM performance_schema.data_lock_waits) w",
        session));
    if (!holders.empty())
      diagnosis.text =
          fmt::format("it waits for a lock that the session {} (user {}) holds", holders[0][0], holders[0][1]);
  } catch (const ServerError& error) {
    if (!other && !is_client_error(error.number()))
      return {true, "the server refuses a second connection, so it is not known why"};
  } catch (const Error&) {
    return diagnosis;
  }
  return diagnosis;
}

template <class Call>
auto Connection::waiting(const Call& call) {
  if (watch_) watch_->expect("the answer to a statement");
  const auto result = call();
  if (watch_) watch_->heard();
  return result;
}

bool Connection::is_mariadb() const { return mariadb_connection(connection_.get()) != 0; }

std::uint64_t Connection::session() const { return mysql_thread_id(connection_.get()); }

// The library would read all the rows that are left.
Connection::~Connection() {
  if (result_) shutdown(mysql_get_socket(connection_.get()), SHUT_RDWR);
}

void Connection::fail(bool is_connecting) const {
  MYSQL* const client = connection_.get();
  const unsigned number = mysql_errno(client);
  const char* const message = is_safe_to_show(number) ? mysql_error(client) : "the statement failed";
  const std::string prefix = is_connecting             ? "cannot connect to " + server_
                             : is_client_error(number) ? server_
                                                       : "MySQL says";
  const bool may_need_tls = !needs_tls_ && (number == wrong_login || number == insecure_transport);
  Error said(ErrorKind::failed, fmt::format("{}: {} (error {})", prefix, message, number),
             may_need_tls ? "Check the user, the password and the user's grants. If the server or the user requires "
                            "TLS, add ?ssl-mode=required or ?ssl-ca=FILE to the URL"
                          : "");
  if (number == wrong_login || number == insecure_transport) said.set_code(codes::login_refused);
  ServerError error(watch_ ? watch_->why_cut().value_or(said) : said, number, mysql_sqlstate(client));
  error.column = column_in(mysql_error(client));
  throw ServerError(error);
}

void Connection::send(std::string_view sql) {
  result_.reset();
  if (waiting([&] { return mysql_send_query(connection_.get(), sql.data(), sql.size()); }) != 0) fail();
  awaits_first_ = true;
}

// Later results may lie in the library's buffer, where poll() does not see them.
void Connection::read_result() {
  MYSQL* const client = connection_.get();
  const bool is_first = std::exchange(awaits_first_, false);
  const bool has_failed = waiting([&] {
    for (pollfd wanted{mysql_get_socket(client), POLLIN, 0};
         is_first && stop_ != nullptr && poll(&wanted, 1, 100) <= 0;)
      stop_->check();
    return is_first ? mysql_read_query_result(client) != 0 : mysql_next_result(client) != 0;
  });
  if (has_failed) fail();
}

std::uint64_t Connection::take_count() {
  read_result();
  return mysql_affected_rows(connection_.get());
}

void Connection::use_result() {
  MYSQL* const client = connection_.get();
  row_.resize(mysql_field_count(client));
  if (row_.empty()) return;
  result_ = {mysql_use_result(client), mysql_free_result};
  if (!result_) fail();
}

Connection::Row Connection::next_row() {
  MYSQL_ROW cells = result_ ? waiting([&] { return mysql_fetch_row(result_.get()); }) : nullptr;
  if (cells == nullptr) {
    result_.reset();
    if (mysql_errno(connection_.get()) != 0) fail();
    return {};
  }
  const unsigned long* const sizes = mysql_fetch_lengths(result_.get());
  for (std::size_t i = 0; i < row_.size(); ++i)
    row_[i] = cells[i] != nullptr ? std::optional(std::string_view(cells[i], sizes[i])) : std::nullopt;
  return row_;
}

void Connection::open_rows(const std::string& sql) {
  send(sql);
  read_result();
  use_result();
}

void Connection::visit_rows(const RowVisitor& visit) {
  use_result();
  for (Row row = next_row(); !row.empty(); row = next_row()) visit(row);
}

void Connection::stream(const std::string& sql, const RowVisitor& visit) {
  send(sql);
  read_result();
  visit_rows(visit);
}

Connection::Rows Connection::query(const std::string& sql) {
  Rows rows;
  send(sql);
  do {
    rows.clear();
    read_result();
    visit_rows([&](std::span<const std::optional<std::string_view>> cells) {
      std::vector<std::string>& row = rows.emplace_back();
      for (const auto& cell : cells) row.emplace_back(cell.value_or(""));
    });
  } while (mysql_more_results(connection_.get()) != 0);
  return rows;
}

}  // namespace detoast::mysql
