#include "sql/mysql/mysql_dialect.h"

#include <fmt/core.h>

#include <algorithm>

namespace detoast::sql {

// The first comparison lets the server open only that table, and the second tells names apart that differ in case.
std::string is_table(const Relation& table, std::string_view schema, std::string_view name) {
  return fmt::format("{0} = {1} AND {2} = {3} AND CAST({0} AS BINARY) = {1} AND CAST({2} AS BINARY) = {3}", schema,
                     mysql::quote_text(table.schema), name, mysql::quote_text(table.name));
}

MysqlDialect::MysqlDialect(const mysql::Address& address, const DialectOptions& options)
    : connection_(address), stop_(options.stop) {
  const auto seconds = std::max<std::int64_t>(std::chrono::ceil<std::chrono::seconds>(options.lock_timeout).count(), 1);
  connection_.query(fmt::format("SET lock_wait_timeout = {0}, innodb_lock_wait_timeout = {0}", seconds));
  const std::vector<std::string> row =
      connection_.query("SELECT DATABASE(), CURRENT_USER(), @@max_allowed_packet").at(0);
  database_ = row[0];
  const std::size_t at = row[1].rfind('@');
  account_ = mysql::quote_text(row[1].substr(0, at)) + '@' + mysql::quote_text(row[1].substr(at + 1));
  max_statement_bytes_ = std::stoull(row[2]) - 16;
}

Rows MysqlDialect::run(const Relation& table, std::string_view rights, const std::string& sql) {
  try {
    return connection_.query(sql);
  } catch (const mysql::ServerError& error) {
    fail_on(table, rights, error);
  }
}

void MysqlDialect::fail_on(const Relation& table, std::string_view rights, const mysql::ServerError& error) const {
  constexpr unsigned binary_log_forbids = 1419;
  if (error.is_lock_timeout()) {
    throw Error(ErrorKind::failed, fmt::format("timed out waiting for a lock on {}", table.label()),
                "End the long transaction that holds it (see SHOW PROCESSLIST) or raise --lock-timeout, and run again");
  }
  const std::string cause = fmt::format("{}: {}", table.label(), error.what());
  if (error.number() == binary_log_forbids) {
    throw Error(ErrorKind::usage, cause, "Run SET GLOBAL log_bin_trust_function_creators = 1, or connect with SUPER");
  }
  if (!error.is_access_denied()) throw Error(ErrorKind::failed, cause);
  throw Error(ErrorKind::usage, cause, fmt::format("Run GRANT {} ON {} TO {}", rights, table.sql, account_));
}

}  // namespace detoast::sql
