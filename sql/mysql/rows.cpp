#include <fmt/core.h>

#include <algorithm>

#include "processor/base/bytes.h"
#include "processor/base/joined.h"
#include "sql/mysql/mysql_dialect.h"

namespace detoast::sql {
namespace {

std::string literal(const Column& column, std::string_view text) {
  if (std::string bytes;
      column.form == ValueForm::bytes && text.starts_with("\\x") && decode_hex(text.substr(2), bytes)) {
    return "_binary" + mysql::quote_text(bytes);
  }
  // A number is compared with a string as a double, which loses digits.
  const bool is_number = column.cast.ends_with("int") || column.cast == "decimal" || column.cast == "bit";
  const bool looks_it =
      !text.empty() && text.find_first_not_of("0123456789.", text[0] == '-' ? 1 : 0) == std::string::npos;
  return is_number && looks_it ? std::string(text) : mysql::quote_text(text);
}

std::vector<KeyPart> key_parts(const Table& table, const Key& key) {
  std::vector<KeyPart> parts;
  for (const Column& column : table.key) parts.push_back({column.sql, literal(column, key[parts.size()])});
  return parts;
}

std::string has_key(const Table& table, const Key& key) { return key_equals(key_parts(table, key)); }

}  // namespace

Rows MysqlDialect::select(const Table& table, const std::string& sql) { return run(table, "SELECT", sql); }

std::string MysqlDialect::key_text(const Column& column) const {
  if (column.form == ValueForm::bytes) return fmt::format(R"(CONCAT('\\x', LOWER(HEX({}))))", column.sql);
  // A float prints with six digits.
  if (column.cast == "float") return column.sql + " + 0e0";
  return column.cast == "bit" ? column.sql + " + 0" : column.sql;
}

std::string MysqlDialect::key_bound(const Table& table, const Key& key, KeyRange range) const {
  return key_in_range(key_parts(table, key), range, RowComparison::not_indexed);
}

bool MysqlDialect::replace_markers(const Table& table, const Column& column, std::span<const Replacement> cells) {
  Statements statements{"BEGIN"};
  if (cells.size() > 1) {
    const std::string keys = joined(cells, " OR ", [&](const Replacement& cell) { return has_key(table, cell.key); });
    statements.push_back(fmt::format("SELECT 1 FROM {} WHERE {} FOR UPDATE NOWAIT", table.sql, keys));
  }
  for (const Replacement& cell : cells) {
    statements.push_back(fmt::format("UPDATE {} SET {} = {} WHERE {} AND {}", table.sql, column.sql,
                                     cell.value ? literal(column, *cell.value) : "NULL", has_key(table, cell.key),
                                     column.marker_test()));
  }
  statements.emplace_back("COMMIT");
  // The server would close the connection.
  if (std::ranges::any_of(statements, [&](const std::string& sql) { return sql.size() > max_statement_bytes_; }))
    return false;
  try {
    for (const std::string& statement : statements) connection_.query(statement);
    return true;
  } catch (const mysql::ServerError& error) {
    if (!error.is_bad_value() && (!error.is_lock_timeout() || cells.size() == 1))
      fail_on(table, "SELECT, UPDATE", error);
    connection_.query("ROLLBACK");
    return false;
  }
}

}  // namespace detoast::sql
