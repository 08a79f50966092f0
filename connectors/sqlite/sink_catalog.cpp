#include "connectors/sqlite/sink_catalog.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cstring>
#include <map>

namespace detoast::sqlite {
namespace {

using Kind = ColumnType::Kind;

// A double gives back any decimal of this many digits.
constexpr int max_decimal_digits = 15;

bool names(std::string_view type_sql, std::string_view part) {
  const auto is_same = [](unsigned char one, char upper) { return std::toupper(one) == upper; };
  return !std::ranges::search(type_sql, part, is_same).empty();
}

/// What the user means by the name of a type, to which SQLite gives only an affinity.
ColumnType type_named(const std::string& sql) {
  std::vector<int> numbers;
  for (const char* at = sql.c_str(); (at = std::strpbrk(at, "(,")) != nullptr;)
    numbers.push_back(static_cast<int>(std::strtol(++at, nullptr, 10)));
  const int digits_of_second = numbers.empty() ? 6 : numbers[0];
  if (names(sql, "BOOL")) return {.kind = Kind::boolean};
  if (names(sql, "INT")) return {.kind = Kind::integer, .bits = 64};
  if (names(sql, "TIMESTAMP") || names(sql, "DATETIME")) return {.kind = Kind::timestamp, .scale = digits_of_second};
  if (names(sql, "DATE")) return {.kind = Kind::date};
  if (names(sql, "TIME")) return {.kind = Kind::time, .scale = digits_of_second};
  if (names(sql, "BLOB")) return {.kind = Kind::bytea};
  if (affinity_of(sql) == Affinity::real) return {.kind = Kind::floating, .bits = 64};
  if (!names(sql, "DECIMAL") && !names(sql, "NUMERIC")) return {.kind = Kind::text, .name = "text"};
  if (numbers.empty()) return {.kind = Kind::numeric};
  return {.kind = Kind::numeric, .size = numbers[0], .scale = numbers.size() > 1 ? numbers[1] : 0};
}

std::string type_sql_for(const ColumnType& type) {
  switch (type.kind) {
    case Kind::boolean:
      return "BOOLEAN";
    case Kind::integer:
      return "INTEGER";
    case Kind::floating:
      return "REAL";
    case Kind::numeric:
      if (!type.size || *type.size > max_decimal_digits || type.scale < 0 || type.scale > type.size) return "TEXT";
      return fmt::format("DECIMAL({},{})", *type.size, type.scale.value_or(0));
    case Kind::bytea:
      return "BLOB";
    case Kind::date:
      return "DATE";
    case Kind::time:
      return "TIME";
    case Kind::timestamp:
    case Kind::timestamptz:
      return "TIMESTAMP";
    default:
      return "TEXT";
  }
}

}  // namespace

Affinity affinity_of(std::string_view type_sql) {
  if (names(type_sql, "INT")) return Affinity::number;
  if (names(type_sql, "CHAR") || names(type_sql, "CLOB") || names(type_sql, "TEXT")) return Affinity::text;
  if (type_sql.empty() || names(type_sql, "BLOB")) return Affinity::none;
  return names(type_sql, "REAL") || names(type_sql, "FLOA") || names(type_sql, "DOUB") ? Affinity::real
                                                                                       : Affinity::number;
}

std::shared_ptr<const TableDescription> describe_sink_table(Database& database, const QualifiedName& name) {
  auto table = std::make_shared<TableDescription>();
  table->name = name;
  table->ignores_case = true;
  std::vector<std::string> primary_key;
  for (const std::vector<std::string>& row :
       database.query(R"(SELECT name, type, "notnull", dflt_value IS NOT NULL, pk, hidden FROM pragma_table_xinfo(?1))",
                      {name.name})) {
    table->columns.push_back(
        {row[0], type_named(row[1]), row[1], row[2] == "0", row[3] == "1" || row[5] != "0", row[5] != "0"});
    if (row[4] != "0") primary_key.push_back(row[0]);
  }
  if (table->columns.empty()) return nullptr;
  std::map<std::string, std::vector<std::string>> indexes;
  bool has_key_index = false;
  for (const std::vector<std::string>& row : database.query(R"(
      SELECT i.name, CASE WHEN upper(c.coll) = 'BINARY' THEN c.name END, i.origin
        FROM pragma_index_list(?1) i, pragma_index_xinfo(i.name) c WHERE i."unique" AND NOT i.partial AND c.key)",
                                                            {name.name})) {
    indexes[row[0]].push_back(row[1]);
    has_key_index |= row[2] == "pk";
  }
  // An INTEGER PRIMARY KEY is the table's own order.
  if (!has_key_index && !primary_key.empty()) table->unique_keys.push_back(primary_key);
  for (auto& [index, columns] : indexes) table->unique_keys.push_back(std::move(columns));
  return table;
}

SinkColumn created_column(const ColumnSchema& column) {
  const std::string sql = type_sql_for(column.type);
  return {column.name, type_named(sql), sql};
}

}  // namespace detoast::sqlite
