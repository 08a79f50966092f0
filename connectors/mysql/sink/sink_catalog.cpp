#include "connectors/mysql/sink/sink_catalog.h"

#include <fmt/core.h>

#include <algorithm>
#include <climits>

namespace detoast::mysql {
namespace {

using Kind = ColumnType::Kind;

constexpr int max_key_bytes = 3072;
constexpr int max_digits = 65;
constexpr int max_fraction_digits = 30;
// Longer ones would soon fill the 64 KB that a row's VARCHARs share.
constexpr int max_varchar = 255;

// The fields of the query of columns.
enum ColumnField : std::uint8_t {
  name_field,
  data_type,
  column_type,
  nullable,
  with_default,
  extra,
  characters,
  octets,
  digits,
  fraction,
  collation
};

std::optional<int> number_in(const std::string& text) {
  return text.empty() || std::stoll(text) > INT_MAX ? std::nullopt : std::optional(std::stoi(text));
}

ColumnType type_in(const std::vector<std::string>& row) {
  static const std::map<std::string_view, int> integers{
      {"tinyint", 8}, {"smallint", 16}, {"mediumint", 24}, {"int", 32}, {"bigint", 64}};
  const std::string& name = row[data_type];
  const bool is_unsigned = row[column_type].find(" unsigned") != std::string::npos;
  if (row[column_type].find(" zerofill") != std::string::npos && name != "enum") return {.name = name};
  if (integers.contains(name))
    return {.kind = Kind::integer, .bits = integers.at(name), .name = is_unsigned ? "unsigned" : ""};
  if (name == "decimal")
    return {.kind = Kind::numeric, .size = number_in(row[digits]), .scale = number_in(row[fraction])};
  if ((name == "float" || name == "double") && row[fraction].empty())
    return {.kind = Kind::floating, .bits = name == "float" ? 32 : 64};
  if (name == "date") return {.kind = Kind::date};
  if (name == "time") return {.kind = Kind::time, .scale = number_in(row[fraction])};
  if (name == "datetime" || name == "timestamp") return {.kind = Kind::timestamp, .scale = number_in(row[fraction])};
  if (name == "varchar" || name == "char")
    return {.kind = Kind::text, .size = number_in(row[characters]), .name = name};
  if (name.ends_with("text")) return {.kind = Kind::text, .size = number_in(row[octets]), .name = "text"};
  if (name == "enum" || name == "json") return {.kind = Kind::text, .name = name};
  if (name == "uuid") return {.kind = Kind::uuid};
  if (name.ends_with("blob") || name.ends_with("binary"))
    return {.kind = Kind::bytea, .size = number_in(row[octets]), .name = name == "binary" ? name : "blob"};
  return {.name = name};
}

void read_columns(Connection& connection, const std::string& where, MysqlDescription& table) {
  for (const std::vector<std::string>& row : connection.query(fmt::format(R"(
      SELECT COLUMN_NAME, DATA_TYPE, COLUMN_TYPE, IS_NULLABLE, COLUMN_DEFAULT IS NOT NULL, LOWER(EXTRA), CHARACTER_MAXIMUM_LENGTH,
             CHARACTER_OCTET_LENGTH, NUMERIC_PRECISION, COALESCE(NUMERIC_SCALE, DATETIME_PRECISION), COLLATION_NAME
        FROM information_schema.COLUMNS WHERE {} ORDER BY ORDINAL_POSITION)",
                                                                          where))) {
    const auto has = [&](std::string_view part) { return row[extra].find(part) != std::string::npos; };
    const bool is_generated = has("virtual generated") || has("stored generated");
    table.columns.push_back({row[name_field], type_in(row), row[column_type], row[nullable] == "YES",
                             row[with_default] == "1" || has("auto_increment") || is_generated, is_generated});
    table.details[row[name_field]] = {
        row[collation], row[data_type] == "enum" ? quoted_texts_in(row[column_type]) : std::vector<std::string>()};
  }
}

// An index on a prefix or an expression can take different keys for one.
void read_unique_keys(Connection& connection, const std::string& where, MysqlDescription& table) {
  std::map<std::string, std::vector<std::string>> indexes;
  for (const std::vector<std::string>& row :
       connection.query(fmt::format("SELECT INDEX_NAME, IF(SUB_PART IS NULL, COLUMN_NAME, '') FROM "
                                    "information_schema.STATISTICS WHERE {} AND NON_UNIQUE = 0",
                                    where))) {
    indexes[row[0]].push_back(row[1]);
  }
  table.unique_indexes = indexes.size();
  for (auto& [name, columns] : indexes) table.unique_keys.push_back(std::move(columns));
}

bool has_own_size(const ColumnType& type) {
  constexpr std::array kinds{Kind::boolean, Kind::integer, Kind::floating,  Kind::numeric,     Kind::money,
                             Kind::date,    Kind::time,    Kind::timestamp, Kind::timestamptz, Kind::uuid};
  return std::ranges::count(kinds, type.kind) > 0 ||
         (type.kind == Kind::text && type.size && *type.size <= max_varchar / 4);
}

/// The bytes of the index that each of the key's long columns may take.
int key_share_bytes(const TableSchema& schema) {
  int left = max_key_bytes;
  int sharers = 0;
  for (const std::size_t column : schema.key) {
    const ColumnType& type = schema.columns[column].type;
    constexpr int largest_number_bytes = 32;
    if (!has_own_size(type)) ++sharers;
    if (has_own_size(type))
      left -= type.kind == Kind::text   ? 4 * type.size.value_or(0)
              : type.kind == Kind::uuid ? 4 * 36
                                        : largest_number_bytes;
  }
  return std::max(left, 4) / std::max(sharers, 1);
}

SinkColumn decimal_column(const ColumnSchema& column) {
  const ColumnType& type = column.type;
  const int scale = std::max(type.scale.value_or(max_fraction_digits), 0);
  const int size = type.size ? std::max(*type.size - std::min(type.scale.value_or(0), 0), scale) : max_digits;
  if (size > max_digits || scale > max_fraction_digits)
    return {column.name, {.kind = Kind::text, .name = "text"}, "LONGTEXT"};
  return {
      column.name, {.kind = Kind::numeric, .size = size, .scale = scale}, fmt::format("DECIMAL({},{})", size, scale)};
}

}  // namespace

std::string exact_collation(const Connection& connection) {
  return connection.is_mariadb() ? "utf8mb4_nopad_bin" : "utf8mb4_0900_bin";
}

bool MysqlDescription::is_exact(const SinkColumn& column) const {
  const std::string& its = details.at(column.name).collation;
  return column.type.kind != Kind::text || column.type.name == "enum" || its.empty() || its.ends_with("_nopad_bin") ||
         its.ends_with("_0900_bin");
}

std::shared_ptr<const MysqlDescription> describe_sink_table(Connection& connection, const QualifiedName& name) {
  const std::string where =
      fmt::format("TABLE_SCHEMA = {} AND TABLE_NAME = {}", quote_text(name.schema), quote_text(name.name));
  const Connection::Rows found = connection.query(fmt::format(R"(
      SELECT COALESCE(ENGINE, TABLE_TYPE), (SELECT TRANSACTIONS FROM information_schema.ENGINES e WHERE e.ENGINE = t.ENGINE),
             EXISTS (SELECT 1 FROM information_schema.TRIGGERS WHERE EVENT_OBJECT_SCHEMA = {} AND EVENT_OBJECT_TABLE = {})
        FROM information_schema.TABLES t WHERE {})",
                                                              quote_text(name.schema), quote_text(name.name), where));
  if (found.empty()) return nullptr;
  auto table = std::make_shared<MysqlDescription>();
  table->name = name;
  table->ignores_case = true;
  table->engine = found[0][0];
  table->has_transactions = found[0][1] == "YES";
  table->has_triggers = found[0][2] == "1";
  read_columns(connection, where, *table);
  read_unique_keys(connection, where, *table);
  return table;
}

SinkColumn created_column(const TableSchema& schema, std::size_t index) {
  const ColumnSchema& column = schema.columns[index];
  const ColumnType& type = column.type;
  const bool is_key = std::ranges::count(schema.key, index) > 0;
  const auto made = [&](ColumnType own, std::string sql) {
    return SinkColumn{column.name, std::move(own), std::move(sql)};
  };
  const auto varchar = [&](int size) {
    return made({.kind = Kind::text, .size = size, .name = "varchar"}, fmt::format("VARCHAR({})", size));
  };
  const int scale = type.scale.value_or(6);
  switch (type.kind) {
    case Kind::boolean:
      return made({.kind = Kind::integer, .bits = 8}, "BOOLEAN");
    case Kind::integer:
      return made({.kind = Kind::integer, .bits = type.bits}, type.bits <= 16   ? "SMALLINT"
                                                              : type.bits <= 32 ? "INT"
                                                                                : "BIGINT");
    case Kind::floating:
      return made({.kind = Kind::floating, .bits = type.bits}, type.bits <= 32 ? "FLOAT" : "DOUBLE");
    case Kind::numeric:
    case Kind::money:
      if (SinkColumn decimal = decimal_column(column); decimal.type.kind == Kind::numeric || !is_key) return decimal;
      return varchar(max_varchar);
    case Kind::date:
      return made({.kind = Kind::date}, "DATE");
    case Kind::time:
      return made({.kind = Kind::time, .scale = scale}, fmt::format("TIME({})", scale));
    case Kind::timestamp:
    case Kind::timestamptz:
      return made({.kind = Kind::timestamp, .scale = scale}, fmt::format("DATETIME({})", scale));
    case Kind::uuid:
      return varchar(36);
    case Kind::bytea:
      if (!is_key) return made({.kind = Kind::bytea, .name = "blob"}, "LONGBLOB");
      return made({.kind = Kind::bytea, .size = key_share_bytes(schema), .name = "blob"},
                  fmt::format("VARBINARY({})", key_share_bytes(schema)));
    default:
      break;
  }
  const int size = type.kind == Kind::text ? type.size.value_or(INT_MAX) : INT_MAX;
  if (is_key) return varchar(has_own_size(type) ? size : std::min(size, key_share_bytes(schema) / 4));
  return size <= max_varchar ? varchar(size) : made({.kind = Kind::text, .name = "text"}, "LONGTEXT");
}

}  // namespace detoast::mysql
