#include "sql/postgres/check_constraints.h"

#include <fmt/core.h>

#include <optional>

#include "sql/postgres/literals.h"

namespace detoast::sql {
namespace {

/// Whether the condition fails for any of the rows; nothing if it cannot be tried.
std::optional<bool> refuses(postgres::Connection& connection, std::string_view condition, const std::string& rows) {
  try {
    return connection.query(fmt::format("SELECT bool_or(({}) IS FALSE) FROM ({}) proposed", condition, rows))
        .flag(0, 0);
  } catch (const postgres::ServerError& error) {
    // A cast or a function that raises an error fails the write as well.
    if (error.is("22") || error.is("23") || error.is("P0")) return true;
    if (error.kind() == ErrorKind::transient && !error.is("55P03")) throw;
    return std::nullopt;
  }
}

}  // namespace

GuardLimit try_check_constraints(postgres::Connection& connection, const Table& table, const Column& column,
                                 const std::string& marker) {
  const postgres::Result checks = connection.query(R"(
      SELECT pg_get_expr(c.conbin, c.conrelid), c.conrelid::regclass,
             (SELECT string_agg(quote_ident(o.attname), ', ') FROM pg_attribute o
               WHERE o.attrelid = c.conrelid AND o.attnum = ANY (c.conkey) AND o.attnum <> a.attnum)
        FROM pg_constraint c JOIN pg_attribute a ON a.attrelid = c.conrelid AND a.attnum = ANY (c.conkey)
       WHERE c.contype = 'c' AND a.attname = $2
         AND (c.conrelid = $1 OR c.coninhcount = 0 AND c.conrelid IN (SELECT relid FROM pg_partition_tree($1::oid))))",
                                                   {table.id, column.name});
  const std::string cell = fmt::format("SELECT {}::{} AS {}", postgres_literal(marker), column.type, column.sql);
  GuardLimit guard_limit = GuardLimit::none;
  for (int i = 0; i < checks.rows(); ++i) {
    // A constraint on further columns is tried with their values in some rows, which can only prove a refusal.
    const bool is_alone = checks.is_null(i, 2);
    const std::optional<bool> is_refused =
        refuses(connection, checks.text(i, 0),
                is_alone ? cell : fmt::format("{}, {} FROM {} LIMIT 100", cell, checks.text(i, 2), checks.text(i, 1)));
    if (is_refused.value_or(false)) return GuardLimit::refused;
    if (!is_alone || !is_refused) guard_limit = GuardLimit::checked;
  }
  return guard_limit;
}

}  // namespace detoast::sql
