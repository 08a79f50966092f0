// The one reader of a source's catalog.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "connectors/mysql/binlog/sql_tokens.h"
#include "connectors/mysql/catalog/table_definition.h"
#include "connectors/mysql/values/query_values.h"
#include "processor/base/joined.h"

namespace detoast::mysql {
namespace {

using Default = ColumnDefinition::Default;
using Kind = ColumnType::Kind;
using Fields = std::vector<std::string>;

enum Field : std::uint8_t {
  its_name,
  data_type,
  column_type,
  nullable,
  has_default,
  default_text,
  extra,
  charset,
  characters,
  digits,
  fraction,
  collation,
  key_role
};

ColumnDefinition column_in(const Fields& row) {
  const auto number = [&](Field field) {
    return row[field].empty() ? 0U : static_cast<unsigned>(std::stoul(row[field]));
  };
  const auto has = [&](Field field, std::string_view part) { return row[field].find(part) != std::string::npos; };
  ColumnDefinition column{.name = row[its_name], .type = row[data_type], .is_nullable = row[nullable] == "YES"};
  std::string& type = column.type;
  if (type.starts_with("geom") || type.starts_with("multi") || type == "linestring" || type == "polygon")
    type = "geometry";
  const Kind kind = column.kind();
  column.is_unsigned = kind == Kind::integer && has(column_type, " unsigned");
  if (type == "decimal" || type == "bit") column.size = number(digits);
  if (type.ends_with("char") || type.ends_with("binary")) column.size = number(characters);
  if (type == "decimal" || type.find("time") != std::string::npos) column.scale = number(fraction);
  if (type == "enum" || type == "set") column.labels = quoted_texts_in(row[column_type]);
  column.charset = row[charset].empty() && !column.labels.empty() ? "binary" : row[charset];
  column.is_generated = has(extra, "virtual generated") || has(extra, "stored generated");
  return column;
}

/// The text of a default that is a constant. MariaDB has it as SQL, and MySQL as it is.
std::optional<std::string> constant_in(const Fields& row, bool is_mariadb) {
  const std::string& text = row[default_text];
  if (row[data_type] == "bit")
    return text.starts_with("b'") ? std::optional(quoted_texts_in(text).at(0)) : std::nullopt;
  if (!is_mariadb)
    return row[extra].find("default_generated") == std::string::npos ? std::optional(text) : std::nullopt;
  if (!text.empty() && text.find_first_not_of("-.e0123456789", 0) == std::string::npos &&
      text.find_first_of("0123456789") <= 1 && text[0] != 'e')
    return text;
  if (text.starts_with("x'")) return text;
  return text.starts_with('\'') && SqlTokens(text, false, true).empty() ? std::optional(quoted_texts_in(text).at(0))
                                                                        : std::nullopt;
}

void read_missing_default(ColumnDefinition& column) {
  const Kind kind = column.kind();
  const bool is_number = kind == Kind::integer || kind == Kind::numeric || kind == Kind::floating;
  if (column.is_nullable) column.default_kind = Default::null;
  if (column.is_nullable || !(is_number || !column.charset.empty() || column.is_blob() || column.type == "varbinary"))
    return;
  column.default_kind = Default::implicit;
  column.default_value = is_number ? cell_of_plain(column, "0") : column.type == "enum" ? column.labels.at(0) : "";
}

// The catalog has a question mark for each character beyond U+FFFF, six digits of a FLOAT, and not all bytes. MySQL's
// has a TIMESTAMP in the time zone of the session that made the column.
void read_default(const Fields& row, bool is_mariadb, ColumnDefinition& column) {
  if (column.is_generated || row[extra].find("auto_increment") != std::string::npos) return;
  if (row[has_default] != "1" || (is_mariadb && row[default_text] == "NULL")) return read_missing_default(column);
  const bool is_time = column.kind() == Kind::timestamp || column.kind() == Kind::timestamptz;
  if (is_time && folded(row[default_text]).starts_with("current_timestamp"))
    return void(column.default_kind = Default::current_time);
  std::optional<std::string> text = constant_in(row, is_mariadb);
  if (!text) return;
  if (column.type == "bit") text->insert(0, column.size - std::min<std::size_t>(column.size, text->size()), '0');
  const bool is_garbled = text->find('?') != std::string::npos || (column.kind() == Kind::bytea && !text->empty()) ||
                          (column.kind() == Kind::floating && text->find_first_not_of("0.") != std::string::npos) ||
                          (is_mariadb && row[default_text].starts_with("x'")) ||
                          (!is_mariadb && column.kind() == Kind::timestamptz && !text->starts_with("0000"));
  column.default_kind = is_garbled ? Default::unread : Default::constant;
  if (!is_garbled)
    column.default_value = column.type == "year" ? std::to_string(std::stoi(*text)) : cell_of_plain(column, *text);
}

// Without a row, DEFAULT() of a NOT NULL column is NULL.
void read_garbled_defaults(Connection& sql, const QualifiedName& name, TableDefinition& table) {
  std::vector<ColumnDefinition*> unread;
  for (ColumnDefinition& column : table.columns) {
    if (column.default_kind == Default::unread) unread.push_back(&column);
  }
  if (unread.empty()) return;
  const auto selection = [](const ColumnDefinition* column) {
    return selection_of(*column, "DEFAULT(t." + quote_name(column->name) + ')');
  };
  sql.stream(fmt::format("SELECT {} FROM (SELECT 1) one LEFT JOIN {} t ON TRUE LIMIT 1",
                         joined(unread, ", ", selection), sql_of(name)),
             [&](Connection::Row row) {
               std::string scratch;
               for (std::size_t i = 0; i < row.size(); ++i) {
                 if (!row[i]) continue;
                 unread[i]->default_value = cell_of_selection(*unread[i], row[i].value(), scratch);
                 unread[i]->default_kind = Default::constant;
               }
             });
}

void read_indexes(Connection& sql, const QualifiedName& name, const Fields& key_columns, TableDefinition& table) {
  std::map<std::string, Fields> indexes;
  std::set<std::string> inexact;
  for (const Fields& row :
       sql.query(fmt::format("SELECT INDEX_NAME, COLUMN_NAME, SUB_PART FROM information_schema.STATISTICS "
                             "WHERE {} AND NON_UNIQUE = 0 ORDER BY SEQ_IN_INDEX",
                             naming(name)))) {
    indexes[row[0]].push_back(row[1]);
    if (row[1].empty() || !row[2].empty()) inexact.insert(row[0]);
  }
  table.has_primary_key = indexes.contains("PRIMARY");
  for (const auto& [index, columns] : indexes) {
    if (table.has_primary_key ? index == "PRIMARY" : std::ranges::is_permutation(columns, key_columns))
      table.key = columns;
    if (!inexact.contains(index)) table.unique_indexes.push_back({columns});
  }
}

// CONSTRAINT name FOREIGN KEY (columns) REFERENCES table (columns) [ON DELETE action] [ON UPDATE action]
void read_foreign_key(SqlTokens& tokens, const std::string& constraint, TableDefinition& table) {
  Fields columns;
  while (!tokens.empty() && !tokens.skip(")")) {
    if (const SqlTokens::Token token = tokens.take(); token.kind == SqlTokens::Token::Kind::quoted_name)
      columns.push_back(token.text);
  }
  while (!tokens.empty() && !tokens.skip(")")) tokens.take();
  while (tokens.skip("on")) {
    const bool is_on_delete = tokens.take().is("delete");
    const bool sets = tokens.peek().is("set");
    const bool acts = sets || tokens.peek().is("cascade");
    tokens.skip_all("set null default cascade no action restrict");
    if (!acts) continue;
    table.cascades.push_back(
        fmt::format("{} (ON {} {})", constraint, is_on_delete ? "DELETE" : "UPDATE", sets ? "SET NULL" : "CASCADE"));
    for (ColumnDefinition& column : table.columns)
      column.changes_unlogged |= (sets || !is_on_delete) && std::ranges::count(columns, column.name) > 0;
  }
}

// information_schema hides foreign keys from a user who may only select.
void read_creation(const std::string& creation, const std::string& label, TableDefinition& table) {
  std::string constraint;
  for (SqlTokens tokens(creation, false, true); !tokens.empty();) {
    const SqlTokens::Token token = tokens.take();
    if (token.is("constraint")) constraint = tokens.take().text;
    if (token.is("foreign")) read_foreign_key(tokens, constraint, table);
    if (token.is("engine") && tokens.skip("=")) table.has_transactions = tokens.peek().is("innodb rocksdb tokudb");
    if (token.is("versioning"))
      throw Error(ErrorKind::usage, label + " is system-versioned, so the binlog has its history as rows",
                  "Leave it out with --exclude-table");
  }
}

}  // namespace

std::string naming(const QualifiedName& name) {
  return fmt::format("TABLE_SCHEMA = {} AND TABLE_NAME = {}", quote_text(name.schema), quote_text(name.name));
}

std::vector<QualifiedName> list_tables(Connection& sql) {
  std::vector<QualifiedName> names;
  for (const Fields& row : sql.query(R"(
      SELECT TABLE_SCHEMA, TABLE_NAME FROM information_schema.TABLES
      WHERE TABLE_SCHEMA NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema')
        AND TABLE_TYPE IN ('BASE TABLE', 'SYSTEM VERSIONED') ORDER BY 1, 2)")) {
    names.push_back({row[0], row[1]});
  }
  return names;
}

std::optional<TableDefinition> read_table(Connection& sql, const QualifiedName& name) try {
  const std::string creation =
      sql.query(fmt::format("SELECT * FROM {0} LIMIT 0; SHOW CREATE TABLE {0}", sql_of(name))).at(0).at(1);
  if (!creation.starts_with("CREATE TABLE")) return std::nullopt;
  TableDefinition table;
  Fields key_columns;
  for (const Fields& row : sql.query(fmt::format(R"(
      SELECT COLUMN_NAME, DATA_TYPE, COLUMN_TYPE, IS_NULLABLE, COLUMN_DEFAULT IS NOT NULL, COLUMN_DEFAULT, LOWER(EXTRA),
        CHARACTER_SET_NAME, CHARACTER_MAXIMUM_LENGTH, NUMERIC_PRECISION, COALESCE(NUMERIC_SCALE, DATETIME_PRECISION),
        COLLATION_NAME, COLUMN_KEY
      FROM information_schema.COLUMNS WHERE {} ORDER BY ORDINAL_POSITION)",
                                                 naming(name)))) {
    read_default(row, sql.is_mariadb(), table.columns.emplace_back(column_in(row)));
    table.columns.back().changes_unlogged =
        sql.is_mariadb() && row[extra].find("virtual generated") != std::string::npos;
    if (row[key_role] != "PRI") continue;
    key_columns.push_back(row[its_name]);
    put_text(table.key_collations, row[collation]);
  }
  read_creation(creation, label_of(name), table);
  read_indexes(sql, name, key_columns, table);
  read_garbled_defaults(sql, name, table);
  const auto is_there = [&](const std::string& column) { return table.column(column) != nullptr; };
  if (!table.columns.empty() && std::ranges::all_of(table.key, is_there)) return table;
  throw Error(ErrorKind::transient, sql_of(name) + " was altered while its definition was being read");
} catch (const ServerError& error) {
  constexpr unsigned no_column = 1054;
  if (error.is_missing_table()) return std::nullopt;
  if (error.number() == no_column) throw error.reworded(ErrorKind::transient, error.cause());
  if (!error.is_access_denied()) throw;
  throw Error(ErrorKind::usage, error.cause(), fmt::format("Run GRANT SELECT ON {} TO the user", sql_of(name)));
}

std::uint64_t estimate_rows(Connection& sql, const QualifiedName& name) {
  const Connection::Rows rows =
      sql.query("SELECT COALESCE(TABLE_ROWS, 0) FROM information_schema.TABLES WHERE " + naming(name));
  return rows.empty() ? 0 : std::stoull(rows[0][0]);
}

}  // namespace detoast::mysql
