#pragma once

#include <memory>
#include <string>

#include "sql/dialect/dialect.h"

namespace detoast::sql {

/// `url` is mysql://…, or a libpq connection string or URI. It never appears in an error.
std::unique_ptr<Dialect> connect(const std::string& url, const DialectOptions& options);

/// True for a URL of a kind that connect() takes.
bool is_database_url(const std::string& url);
bool is_mysql_url(const std::string& url);

}  // namespace detoast::sql
