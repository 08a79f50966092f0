#include "connectors/postgres/capture/scan_keys.h"

#include <fmt/core.h>

#include <algorithm>

#include "connectors/postgres/values/topic_values.h"
#include "formats/json/json_index.h"
#include "processor/base/joined.h"
#include "processor/base/log.h"

namespace detoast::postgres {
namespace {

const ColumnSchema& key_column(const TableScan& scan, std::size_t part) {
  return scan.layout.columns[scan.layout.key[part]];
}

KeyPart scanned_part(const TableScan& scan, std::size_t part, const std::string& text_sql) {
  const ColumnSchema& column = key_column(scan, part);
  return key_part(column.type, scan.table.sql() + '.' + quote_name(column.name), cast_to(column.type, text_sql));
}

}  // namespace

std::string compare_key(const TableScan& scan, KeyRange range, const Names& key, Names& parameters) {
  std::vector<KeyPart> parts;
  for (const std::string& value : key) {
    parameters.push_back(value);
    parts.push_back(scanned_part(scan, parts.size(), fmt::format("${}", parameters.size())));
  }
  return key_in_range(parts, range, RowComparison::indexed);
}

std::string has_one_of(const TableScan& scan, const Backfill::Keys& keys, Names& parameters) {
  std::vector<Names> columns(scan.layout.key.size());
  for (const std::string& key : keys) {
    ByteReader reader(key, "a key that a backfill is to read");
    for (Names& column : columns) column.emplace_back(reader.text());
  }
  std::vector<KeyPart> parts;
  while (parts.size() < columns.size())
    parts.push_back(scanned_part(scan, parts.size(), KeyArrays::value(parts.size())));
  KeyArrays arrays(columns);
  parameters = std::move(arrays.parameters);
  return fmt::format("EXISTS (SELECT FROM unnest({}) AS {}({}) WHERE {})", arrays.arguments, KeyArrays::alias,
                     arrays.names, key_equals(parts));
}

namespace {

// A citext that has changed its case is another key in a sink that tells case apart.
Result query_absent(Connection& connection, const TableScan& scan, std::span<const PlainKey> keys) {
  std::vector<Names> columns(scan.layout.key.size());
  std::vector<KeyPart> parts;
  std::string same_texts;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const Type& type = key_column(scan, i).type;
    for (const PlainKey& key : keys) {
      const bool is_binary = type.kind == Type::Kind::bytea;
      std::string& text = columns[i].emplace_back(is_binary ? "\\x" : key.at(i));
      if (is_binary) append_hex(text, key.at(i));
    }
    parts.push_back(scanned_part(scan, i, KeyArrays::value(i)));
    if (type.name == "citext") same_texts += fmt::format(" AND {}::text = {}", parts[i].column, KeyArrays::value(i));
  }
  const KeyArrays arrays(columns);
  return connection.query(fmt::format("SELECT {} FROM unnest({}) AS {}({}) WHERE NOT EXISTS ({} AND {}{})",
                                      joined(parts, ", ", &KeyPart::value), arrays.arguments, KeyArrays::alias,
                                      arrays.names, scan.select(), key_equals(parts), same_texts),
                          arrays.parameters);
}

}  // namespace

Backfill::Keys find_absent(Connection& connection, const TableScan& scan, std::span<const PlainKey> keys) {
  Backfill::Keys absent;
  connection.query("SAVEPOINT keys");
  try {
    const Result rows = query_absent(connection, scan, keys);
    for (int i = 0; i < rows.rows(); ++i) {
      std::string key;
      for (int part = 0; part < rows.columns(); ++part) put_text(key, rows.text(i, part));
      absent.insert(std::move(key));
    }
    return absent;
  } catch (const ServerError& error) {
    if (!error.is("22")) throw;
    connection.query("ROLLBACK TO keys");
  }
  if (keys.size() == 1) {
    log::warn_once(
        fmt::format("the sink has rows whose keys cannot be those of {}. Remove them by hand", scan.table.label()));
    return absent;
  }
  absent = find_absent(connection, scan, keys.first(keys.size() / 2));
  absent.merge(find_absent(connection, scan, keys.subspan(keys.size() / 2)));
  return absent;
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
    const ColumnSchema& column = key_column(scan, part);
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
