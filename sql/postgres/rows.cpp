#include <fmt/core.h>

#include <algorithm>

#include "processor/base/joined.h"
#include "sql/postgres/key_match.h"
#include "sql/postgres/literals.h"
#include "sql/postgres/postgres_dialect.h"

namespace detoast::sql {
namespace {

// Far below deadlock_timeout, so that we give way before a writer is chosen as the victim.
constexpr std::chrono::milliseconds batch_lock_timeout{20};

std::string values_array(std::span<const Replacement> cells) {
  const auto element = [](const Replacement& cell) {
    return cell.value ? postgres::quote_element(*cell.value) : "NULL";
  };
  return '{' + joined(cells, ",", element) + '}';
}

}  // namespace

Rows PostgresDialect::select(const Table& table, const std::string& sql) {
  try {
    set_lock_timeout(lock_timeout_);
    const postgres::Result result = connection_.query(sql);
    Rows rows(static_cast<std::size_t>(result.rows()));
    for (int row = 0; row < result.rows(); ++row) {
      for (int i = 0; i < result.columns(); ++i) rows[static_cast<std::size_t>(row)].push_back(result.string(row, i));
    }
    return rows;
  } catch (const postgres::ServerError& error) {
    fail_on(table, "SELECT", error);
  }
}

void PostgresDialect::stream(const Table& table, const std::string& sql, const std::vector<std::string>& parameters,
                             const std::function<void(const postgres::Result&)>& visit) {
  try {
    connection_.stream(sql, parameters);
    while (const std::optional<postgres::Result> row = connection_.next_row()) visit(*row);
  } catch (const postgres::ServerError& error) {
    if (error.is("22")) throw;
    fail_on(table, "SELECT", error);
  }
}

std::string PostgresDialect::key_bound(const Table& table, const Key& key, KeyRange range) const {
  std::vector<KeyPart> parts;
  for (const Column& column : table.key)
    parts.push_back(text_key_part(column, "", postgres_literal(key[parts.size()])));
  return key_in_range(parts, range, RowComparison::indexed);
}

bool PostgresDialect::replace_markers(const Table& table, const Column& column, std::span<const Replacement> cells) {
  std::vector<Key> keys;
  keys.reserve(cells.size());
  for (const Replacement& cell : cells) keys.push_back(cell.key);
  KeyMatch arrays(table.key, keys);
  arrays.parameters.push_back(values_array(cells));
  try {
    set_lock_timeout(cells.size() == 1 ? lock_timeout_ : batch_lock_timeout);
    connection_.query(
        fmt::format("UPDATE {} t SET {} = {}.v::{} FROM unnest({}, ${}::text[]) {}({}, v) WHERE {} AND {}",
                    table.from_sql, column.sql, KeyMatch::alias, column.cast, arrays.arguments,
                    arrays.parameters.size(), KeyMatch::alias, arrays.names, arrays.condition,
                    column.marker_test("t.")),
        arrays.parameters);
    return true;
  } catch (const postgres::ServerError& error) {
    const bool is_refused =
        error.is("22") || error.is("23") || error.is("42601") || error.is("54000") || error.is("P0");
    if (is_refused || error.is("40001") || (cells.size() > 1 && (error.is("55P03") || error.is("40P01")))) return false;
    fail_on(table, "SELECT, UPDATE", error);
  }
}

}  // namespace detoast::sql
