// A table has one trigger for all of its columns, since each trigger costs every update a call.

#include <fmt/core.h>

#include <algorithm>

#include "processor/base/counted.h"
#include "processor/base/joined.h"
#include "sql/mysql/mysql_dialect.h"

namespace detoast::sql {
namespace {

using mysql::quote_name;

constexpr std::string_view guard_rights = "TRIGGER, SELECT, UPDATE";

constexpr const char* column_template = R"(  IF {test} THEN
    SET NEW.{column} = OLD.{column};
  END IF;
)";
constexpr const char* trigger_template = R"(CREATE TRIGGER IF NOT EXISTS {trigger}
  BEFORE UPDATE ON {table} FOR EACH ROW{order}
{body})";

std::string trigger_sql(const Relation& table, const GuardName& name) {
  return quote_name(table.schema) + '.' + quote_name(name.text());
}

/// The catalog does not give a body back as it was written, so the hash in the name stands for it.
Guard named_guard(const Relation& table, const GuardName& name) {
  return {.name = name, .definition = name.body_hash, .drop = {"DROP TRIGGER IF EXISTS " + trigger_sql(table, name)}};
}

}  // namespace

std::vector<Guard> MysqlDialect::design_guards(const Table& table, std::span<const Column> columns,
                                               const Markers& markers) {
  if (columns.empty()) return {};
  const std::string body = "BEGIN\n" +
                           joined(columns, "",
                                  [](const Column& column) {
                                    return fmt::format(column_template, fmt::arg("test", column.marker_test("NEW.")),
                                                       fmt::arg("column", column.sql));
                                  }) +
                           "END";

  // The name may be taken: by the trigger that a table of this name kept when it was renamed, or by a broken one.
  GuardName name;
  for (std::string place = table.name;; place += '+') {
    name = GuardName::make(table.name, place, markers, body);
    const Rows taken =
        connection_.query(fmt::format("SELECT EVENT_OBJECT_TABLE, DEFINER FROM information_schema.TRIGGERS WHERE "
                                      "EVENT_OBJECT_SCHEMA = {} AND TRIGGER_NAME = '{}'",
                                      mysql::quote_text(table.schema), name.text()));
    if (taken.empty() || (taken[0][0] == table.name && may_exist(taken[0][1]))) break;
  }
  // The table's own triggers should see the real value.
  std::string order;
  for (const auto& row :
       connection_.query("SELECT TRIGGER_NAME FROM information_schema.TRIGGERS WHERE ACTION_TIMING = 'BEFORE' AND "
                         "EVENT_MANIPULATION = "
                         "'UPDATE' AND " +
                         is_table(table, "EVENT_OBJECT_SCHEMA", "EVENT_OBJECT_TABLE") + " ORDER BY ACTION_ORDER")) {
    if (order.empty() && !GuardName::parse(row[0])) order = " PRECEDES " + quote_name(row[0]);
  }

  Guard guard = named_guard(table, name);
  for (const Column& column : columns) guard.columns.push_back(column.name);
  // A dump repeats the statement as it was given, and must restore into a database of any name.
  guard.create = {
      "USE " + quote_name(table.schema),
      fmt::format(trigger_template, fmt::arg("trigger", quote_name(name.text())),
                  fmt::arg("table", quote_name(table.name)), fmt::arg("order", order), fmt::arg("body", body))};
  return {guard};
}

std::vector<Guard> MysqlDialect::installed_guards(const Relation& table) {
  std::vector<Guard> guards;
  for (const auto& row :
       connection_.query("SELECT TRIGGER_NAME, DEFINER FROM information_schema.TRIGGERS WHERE " +
                         is_table(table, "EVENT_OBJECT_SCHEMA", "EVENT_OBJECT_TABLE") + " ORDER BY 1")) {
    const std::optional<GuardName> name = GuardName::parse(row[0]);
    if (name) guards.emplace_back(named_guard(table, *name)).is_enabled = may_exist(row[1]);
  }
  return guards;
}

bool MysqlDialect::may_exist(const std::string& account) {
  try {
    return !connection_
                .query("SELECT 1 FROM mysql.user WHERE CAST(CONCAT(User, '@', Host) AS BINARY) = " +
                       mysql::quote_text(account))
                .empty();
  } catch (const mysql::ServerError& error) {
    if (!error.is_access_denied()) throw;
    return true;
  }
}

// A trigger runs with its maker's rights. The server lets one be made without them, and every update then fails.
void MysqlDialect::check_rights(const GuardChange& change) {
  if (change.added.empty()) return;
  const std::string assignments = joined(change.columns, ", ", [](const Column& c) { return c.sql + " = " + c.sql; });
  run(change.table, guard_rights, fmt::format("EXPLAIN UPDATE {} SET {} WHERE FALSE", change.table.sql, assignments));
}

// Each statement commits by itself. New guards come before the old ones go, so that no table is ever without one, and
// are taken back if one of them fails.
void MysqlDialect::apply(std::span<const GuardChange> changes) {
  for (const GuardChange& change : changes) check_rights(change);
  Statements undo;
  try {
    for (const GuardChange& change : changes) {
      for (const Guard& guard : change.added) {
        stop_.check();
        for (const std::string& statement : guard.create) run(change.table, guard_rights, statement);
        undo.push_back(guard.drop.at(0));
      }
    }
  } catch (const Error& error) {
    try {
      for (; !undo.empty(); undo.pop_back()) connection_.query(undo.back());
    } catch (const mysql::ServerError&) {
      throw Error(error.kind(), error.what(),
                  fmt::format("The guards of {} are whole, and stay", counted(undo.size(), "other table")));
    }
    throw;
  }
  for (const GuardChange& change : changes) {
    for (const Guard& guard : change.dropped) run(change.table, guard_rights, guard.drop.at(0));
  }
}

std::string MysqlDialect::script(const Statements& statements) const {
  return "-- detoast's guards. They run with the rights of the user who makes them, who must stay.\nSET NAMES "
         "utf8mb4;\n"
         "DELIMITER //\n" +
         joined(statements, "", [](const std::string& statement) { return '\n' + statement + "//\n"; }) +
         "\nDELIMITER ;\n";
}

}  // namespace detoast::sql
