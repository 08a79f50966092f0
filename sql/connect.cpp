#include "sql/connect.h"

#include "sql/mysql/mysql_dialect.h"
#include "sql/postgres/postgres_dialect.h"

namespace detoast::sql {

bool is_mysql_url(const std::string& url) { return mysql::Address::is_one(url); }

bool is_database_url(const std::string& url) {
  return mysql::Address::is_one(url) || url.starts_with("postgresql://") || url.starts_with("postgres://");
}

std::unique_ptr<Dialect> connect(const std::string& url, const DialectOptions& options) {
  if (mysql::Address::is_one(url)) return std::make_unique<MysqlDialect>(mysql::Address(url), options);
  const std::size_t scheme_end = url.find("://");
  if (scheme_end < url.find('=') && !is_database_url(url)) {
    throw Error(ErrorKind::usage, "--sink is a URL of an unknown kind", "Start it with postgresql:// or mysql://");
  }
  return std::make_unique<PostgresDialect>(url, options);
}

}  // namespace detoast::sql
