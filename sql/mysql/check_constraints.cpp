#include "sql/mysql/check_constraints.h"

#include <fmt/core.h>

#include <optional>

namespace detoast::sql {
namespace {

/// MySQL's catalog escapes a clause as if it stood in quotes. MariaDB's does not.
std::string unescaped(std::string_view clause) {
  std::string text;
  for (std::size_t i = 0; i < clause.size(); ++i) text += clause[clause[i] == '\\' && i + 1 < clause.size() ? ++i : i];
  return text;
}

/// Whether the condition fails for any of the rows; nothing if it cannot be tried.
std::optional<bool> refuses(mysql::Connection& connection, const std::string& condition, const std::string& rows) {
  try {
    return connection.query(fmt::format("SELECT MAX(({}) IS FALSE) FROM ({}) proposed", condition, rows)).at(0).at(0) ==
           "1";
  } catch (const mysql::ServerError& error) {
    // A lost connection shows at the next statement.
    return error.is_bad_value() ? std::optional(true) : std::nullopt;
  }
}

}  // namespace

GuardLimit try_check_constraints(mysql::Connection& connection, const Table& table, const Column& column,
                                 const std::vector<std::string>& clauses, const std::string& marker) {
  // The empty half gives the marker the column's collation.
  const std::string cell = fmt::format("SELECT {0} FROM {1} WHERE FALSE UNION ALL SELECT {2}{3}", column.sql, table.sql,
                                       column.form == ValueForm::bytes ? "_binary" : "", mysql::quote_text(marker));
  GuardLimit guard_limit = GuardLimit::none;
  for (const std::string& clause : clauses) {
    if (clause.find(column.sql) == std::string::npos) continue;
    std::string others;
    for (const Column& other : table.columns) {
      if (other.name != column.name && clause.find(other.sql) != std::string::npos) others += ", t." + other.sql;
    }
    // A constraint on further columns is tried with their values in some rows, which can only prove a refusal.
    const std::optional<bool> is_refused = refuses(
        connection, connection.is_mariadb() ? clause : unescaped(clause),
        others.empty() ? cell : fmt::format("SELECT m.*{} FROM ({}) m, {} t LIMIT 100", others, cell, table.sql));
    if (is_refused.value_or(false)) return GuardLimit::refused;
    if (!others.empty() || !is_refused) guard_limit = GuardLimit::checked;
  }
  return guard_limit;
}

}  // namespace detoast::sql
