#include "connectors/postgres/backfill/key_conditions.h"

#include <fmt/core.h>

#include <algorithm>

#include "connectors/postgres/values/topic_values.h"
#include "processor/joined.h"
#include "processor/json/json_index.h"

namespace detoast::postgres {
namespace {

const TableLayout::Column& key_column(const TableScan& scan, std::size_t part) {
  return scan.layout.columns[scan.layout.key[part]];
}

std::string key_sql(const TableScan& scan, std::size_t part) {
  const TableLayout::Column& column = key_column(scan, part);
  return column.type.comparable(scan.table.sql() + '.' + quote_name(column.name));
}

std::string operator_sql(const TableScan& scan, std::size_t part, std::string_view sign) {
  return fmt::format("OPERATOR({}.{})", quote_name(key_column(scan, part).type.schema), sign);
}

}  // namespace

std::string compare_key(const TableScan& scan, Side side, const Names& key, Names& parameters) {
  Names columns;
  Names values;
  bool shares_operators = true;
  for (std::size_t part = 0; part < key.size(); ++part) {
    parameters.push_back(key[part]);
    columns.push_back(key_sql(scan, part));
    values.push_back(key_column(scan, part).type.cast(fmt::format("${}", parameters.size())));
    shares_operators &= key_column(scan, part).type.schema == key_column(scan, 0).type.schema;
  }
  const char* const sign = side == Side::above ? ">" : "<=";
  if (shares_operators) {
    return fmt::format("({}) {} ({})", joined(columns, ", "), operator_sql(scan, 0, sign), joined(values, ", "));
  }
  // A comparison of rows has one operator for all columns, and that of pg_catalog would order citext as text.
  const auto compare = [&](std::size_t part, std::string_view by) {
    return fmt::format("{} {} {}", columns[part], operator_sql(scan, part, by), values[part]);
  };
  std::string sql = compare(key.size() - 1, sign);
  for (std::size_t part = key.size() - 1; part-- > 0;) {
    sql = fmt::format("{} AND ({} OR {})", compare(part, side == Side::above ? ">=" : "<="),
                      compare(part, side == Side::above ? ">" : "<"), sql);
  }
  return sql;
}

std::string has_one_of(const TableScan& scan, const Backfill::Keys& keys, Names& parameters) {
  std::vector<Names> values(scan.layout.key.size());
  for (const std::string& key : keys) {
    ByteReader reader(key, "a key that a backfill is to read");
    for (Names& column : values) column.emplace_back(reader.text());
  }
  Names arrays;
  Names names;
  Names matches;
  for (std::size_t part = 0; part < values.size(); ++part) {
    parameters.push_back(array_literal(values[part]));
    arrays.push_back(fmt::format("${}::text[]", part + 1));
    names.push_back(fmt::format("k{}", part));
    matches.push_back(fmt::format("{} {} {}", key_sql(scan, part), operator_sql(scan, part, "="),
                                  key_column(scan, part).type.cast(names.back())));
  }
  return fmt::format(R"(EXISTS (SELECT FROM unnest({}) AS "detoast wanted"({}) WHERE {}))", joined(arrays, ", "),
                     joined(names, ", "), joined(matches, " AND "));
}

namespace {

std::string parse_key(Connection& connection, const TableScan& scan, const std::string& json, bool decimals_are_plain) {
  const Error misfit(ErrorKind::input, fmt::format("it does not fit the key ({})", scan.key_list()));
  Arena arena;
  JsonIndex index;
  const JsonValue given = index.parse(arena.copy(json));
  if (!given.is(JsonType::object) || given.size() != scan.layout.key.size()) throw Error(misfit);
  Names texts;
  Names casts;
  for (std::size_t part = 0; part < scan.layout.key.size(); ++part) {
    const TableLayout::Column& column = key_column(scan, part);
    const JsonValue value = given[column.name];
    if (value.is_nothing()) throw Error(misfit);
    // What is not an event's JSON for the type is taken as Postgres's text.
    const std::string plain(value.is(JsonType::string) ? value.text(arena) : value.raw());
    const bool is_decimal = column.type.kind == Type::Kind::numeric && decimals_are_plain;
    texts.push_back(is_decimal ? plain : key_text(column.type, value.raw()).value_or(plain));
    if (texts.back().find('\0') != std::string::npos) throw Error(misfit);
    // An explicit cast would cut a long text short, and so name another row.
    const bool is_cut = column.type.name == "varchar";
    const CatalogColumn& found = *scan.table.column(column.name);
    casts.push_back(fmt::format("${}::{}", part + 1, is_cut ? "text" : found.full_type_sql));
  }
  try {
    const Result row = connection.query("SELECT " + joined(casts, ", "), texts);
    std::string key;
    for (int i = 0; i < row.columns(); ++i) put_text(key, row.text(0, i));
    return key;
  } catch (const ServerError& error) {
    if (error.is("22") || error.is("23")) throw Error(misfit);
    throw;
  }
}

}  // namespace

std::set<std::string> parse_keys(Connection& connection, const TableScan& scan, const std::string& json) {
  std::set<std::string> keys;
  for (const bool decimals_are_plain : {true, false}) {
    try {
      keys.insert(parse_key(connection, scan, json, decimals_are_plain));
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::input || (!decimals_are_plain && keys.empty())) throw;
    }
  }
  return keys;
}

}  // namespace detoast::postgres
