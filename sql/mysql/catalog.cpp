#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "processor/base/bytes.h"
#include "processor/base/joined.h"
#include "sql/mysql/check_constraints.h"
#include "sql/mysql/mysql_dialect.h"

namespace detoast::sql {
namespace {

// As for the Postgres types that such columns are made for.
constexpr std::size_t max_inline_characters = 5;
constexpr std::size_t max_inline_digits = 32;

/// It means the same under every sql_mode, and is readable where it can be.
std::string bytes_literal(std::string_view bytes) {
  if (std::ranges::all_of(bytes, [](char c) { return c >= ' ' && c <= '~' && c != '\\' && c != '\''; })) {
    return fmt::format("'{}'", bytes);
  }
  std::string hex;
  append_hex(hex, bytes);
  return "X'" + hex + "'";
}

std::size_t characters(std::string_view utf8) {
  return static_cast<std::size_t>(std::ranges::count_if(utf8, [](char c) { return (c & 0xC0) != 0x80; }));
}

/// Every collation ignores something: case, accents or padding. Bytes do not, once they are in one character set.
std::vector<std::string> text_test(const std::vector<std::string>& forms) {
  const std::size_t longest = std::ranges::max(forms, {}, &std::string::size).size();
  return {"OCTET_LENGTH(", fmt::format(") <= {} AND CAST(CONVERT(", 4 * longest),
          fmt::format(" USING utf8mb4) AS BINARY) IN ({})", joined(forms, ", ", bytes_literal))};
}

void set_text_forms(Column& column, const Markers& markers) {
  // The JDBC sink writes an hstore as JSON text.
  std::vector<std::string> forms{markers.text(), markers.json(MarkerForm::hstore_map)};
  std::erase_if(forms, [&](const std::string& form) { return characters(form) > column.max_length; });
  if (!forms.empty()) {
    column.test_parts = text_test(forms);
  } else if (column.max_length > max_inline_characters) {
    column.guard_limit = GuardLimit::too_short;
  }
}

void set_bytes_forms(Column& column, bool is_padded, const Markers& markers) {
  std::string bytes = markers.bytes();
  if (bytes.size() > column.max_length) {
    // A fixed width that short is that of an id or a hash.
    if (!is_padded) column.guard_limit = GuardLimit::too_short;
    return;
  }
  if (is_padded) bytes.resize(column.max_length);
  column.test_parts = {"", " = " + bytes_literal(bytes)};
}

}  // namespace

std::vector<Relation> MysqlDialect::relations() {
  std::vector<Relation> relations;
  for (const auto& row :
       connection_.query("SELECT TABLE_SCHEMA, TABLE_NAME, TABLE_TYPE IN ('BASE TABLE', 'SYSTEM VERSIONED') FROM "
                         "information_schema.TABLES"
                         " WHERE TABLE_SCHEMA NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema')"
                         " ORDER BY CAST(TABLE_SCHEMA AS BINARY), CAST(TABLE_NAME AS BINARY)")) {
    const std::string sql = mysql::quote_name(row[0]) + '.' + mysql::quote_name(row[1]);
    relations.push_back({row[0], row[1], row[2] == "1" ? Relation::Kind::table : Relation::Kind::other, sql, {}, sql});
  }
  return relations;
}

std::vector<std::string> MysqlDialect::key_of(const Relation& table) {
  std::map<std::string, std::vector<std::string>> indexes;
  std::set<std::string> unfit;
  for (const auto& row : connection_.query(
           "SELECT INDEX_NAME, COLUMN_NAME, NULLABLE = 'YES' OR COLUMN_NAME IS NULL FROM information_schema.STATISTICS"
           " WHERE NON_UNIQUE = 0 AND " +
           is_table(table) + " ORDER BY SEQ_IN_INDEX")) {
    indexes[row[0]].push_back(row[1]);
    if (row[2] == "1") unfit.insert(row[0]);
  }
  if (indexes.contains("PRIMARY")) return indexes["PRIMARY"];
  std::erase_if(indexes, [&](const auto& index) { return unfit.contains(index.first); });
  return indexes.empty() ? std::vector<std::string>() : indexes.begin()->second;
}

std::vector<std::string> MysqlDialect::checks_of(const Relation& table) {
  const std::string sql =
      connection_.is_mariadb()
          ? "SELECT CHECK_CLAUSE FROM information_schema.CHECK_CONSTRAINTS WHERE " +
                is_table(table, "CONSTRAINT_SCHEMA")
          : "SELECT CHECK_CLAUSE FROM information_schema.CHECK_CONSTRAINTS JOIN information_schema.TABLE_CONSTRAINTS"
            " USING (CONSTRAINT_SCHEMA, CONSTRAINT_NAME) WHERE " +
                is_table(table);
  std::vector<std::string> checks;
  for (const auto& row : connection_.query(sql)) checks.push_back(row[0]);
  return checks;
}

// The first is empty if the bare marker is not JSON. MySQL's own JSON type spells a value anew, and MariaDB's is text.
std::vector<std::string> MysqlDialect::json_forms(const Markers& markers) {
  std::vector<std::string> forms;
  for (const std::string& form :
       {markers.text(), markers.json(MarkerForm::text), markers.json(MarkerForm::hstore_map)}) {
    const std::string text = mysql::quote_text(form);
    const std::string spelt = connection_.is_mariadb() ? text : fmt::format("CAST(CAST({} AS JSON) AS CHAR)", text);
    const bool is_valid = connection_.query(fmt::format("SELECT JSON_VALID({})", text))[0][0] == "1";
    forms.push_back(is_valid ? connection_.query("SELECT " + spelt)[0][0] : "");
  }
  return forms;
}

Table MysqlDialect::describe(const Relation& relation, const Markers& markers) {
  stop_.check();
  // The catalog hides the columns that this user has no right to.
  run(relation, "SELECT", fmt::format("SELECT * FROM {} LIMIT 0", relation.sql));
  Table table{relation};
  table.from_sql = relation.sql;
  for (const auto& row :
       connection_.query("SELECT COALESCE(TABLE_ROWS, 0) FROM information_schema.TABLES WHERE " + is_table(relation))) {
    table.estimated_rows = std::stoll(row[0]);
  }
  const std::vector<std::string> checks = checks_of(relation);
  for (const auto& row : connection_.query(
           "SELECT COLUMN_NAME, COLUMN_TYPE, DATA_TYPE, COALESCE(CHARACTER_MAXIMUM_LENGTH, NUMERIC_PRECISION, 0),"
           " COALESCE(GENERATION_EXPRESSION, '') <> '' FROM information_schema.COLUMNS WHERE " +
           is_table(relation) + " ORDER BY ORDINAL_POSITION")) {
    const std::string& kind = row[2];
    Column& column = table.columns.emplace_back(Column{.name = row[0],
                                                       .sql = mysql::quote_name(row[0]),
                                                       .type = row[1],
                                                       .cast = kind,
                                                       .max_length = std::stoull(row[3])});
    const bool is_bytes = kind.ends_with("blob") || kind.ends_with("binary");
    column.form = is_bytes ? ValueForm::bytes : ValueForm::text;
    if (row[4] == "1") continue;
    if (kind == "json" || std::ranges::count(checks, "json_valid(" + column.sql + ")") > 0) {
      std::vector<std::string> forms = json_forms(markers);
      if (forms[0].empty()) column.guard_limit = GuardLimit::not_json;
      // A plain UPDATE reaches the guard before MariaDB's check.
      if (forms[0].empty()) forms[0] = markers.text();
      std::erase(forms, "");
      column.test_parts = text_test(forms);
      column.type = "json";
      continue;
    }
    if (is_bytes) set_bytes_forms(column, kind == "binary", markers);
    if (kind.ends_with("char") || kind.ends_with("text")) set_text_forms(column, markers);
    if (kind == "geometry" || kind == "vector" || (kind == "decimal" && column.max_length > max_inline_digits)) {
      column.guard_limit = GuardLimit::no_marker;
    }
  }
  for (Column& column : table.columns) {
    if (!column.can_hold_marker() || column.guard_limit != GuardLimit::none) continue;
    column.guard_limit = try_check_constraints(connection_, table, column, checks,
                                               column.form == ValueForm::bytes ? markers.bytes() : markers.text());
  }
  for (const std::string& name : key_of(relation)) {
    const auto column = std::ranges::find(table.columns, name, &Column::name);
    // A system-versioned table's key has a hidden column.
    if (column == table.columns.end()) continue;
    table.key.push_back(*column);
    table.columns.erase(column);
  }
  return table;
}

}  // namespace detoast::sql
