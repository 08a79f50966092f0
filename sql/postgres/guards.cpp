// Each column has a trigger and a function of its own. Its WHEN clause keeps other updates cheap, and dropping the
// column with CASCADE takes no other guard along.

#include <fmt/core.h>

#include <algorithm>

#include "processor/base/joined.h"
#include "sql/postgres/literals.h"
#include "sql/postgres/postgres_dialect.h"

namespace detoast::sql {
namespace {

using postgres::quote_name;

// Triggers fire in the order of their names, and the table's own should see the real value.
constexpr char sorts_first = '!';

// It tests again, because WHEN follows a renamed column and this does not.
constexpr const char* body_template = R"(
BEGIN
  IF {test} THEN
    NEW.{column} := OLD.{column};
  ELSE
    RAISE 'a guarded column of % was renamed', TG_TABLE_NAME USING HINT = 'Run detoast guard install.';
  END IF;
  RETURN NEW;
END
)";
constexpr const char* function_template =
    "CREATE OR REPLACE FUNCTION {function}()\n  RETURNS trigger LANGUAGE plpgsql AS {body}";
constexpr const char* trigger_template = R"(CREATE OR REPLACE TRIGGER {trigger}
  BEFORE UPDATE OF {column} ON {table} FOR EACH ROW
  WHEN ({test})
  EXECUTE FUNCTION {function}())";
// So that it also fires under session_replication_role = replica.
constexpr const char* enable_template = "ALTER TABLE {table} ENABLE ALWAYS TRIGGER {trigger}";

std::string definition(std::string_view column, std::string_view body) { return fmt::format("{}\n{}", column, body); }

}  // namespace

std::vector<Guard> PostgresDialect::design_guards(const Table& table, std::span<const Column> columns,
                                                  const Markers& markers) {
  std::vector<Guard> guards;
  for (const Column& column : columns) {
    const std::string test = column.marker_test("NEW.");
    const std::string body = fmt::format(body_template, fmt::arg("test", test), fmt::arg("column", column.sql));
    const GuardName name =
        GuardName::make(table.name + '_' + column.name, quote_name(table.name) + column.sql, markers, body);
    const std::string function = quote_name(table.schema) + '.' + name.text();
    const std::string trigger = quote_name(sorts_first + name.text());
    guards.push_back(
        {.name = name,
         .columns = {column.name},
         .definition = definition(column.name, body),
         .create = {
             fmt::format(function_template, fmt::arg("function", function), fmt::arg("body", dollar_quoted(body))),
             fmt::format(trigger_template, fmt::arg("trigger", trigger), fmt::arg("column", column.sql),
                         fmt::arg("table", table.sql), fmt::arg("test", test), fmt::arg("function", function)),
             fmt::format(enable_template, fmt::arg("table", table.sql), fmt::arg("trigger", trigger))}});
  }
  return guards;
}

// A table that was guarded before it became a partition still has guards of its own. They count as outdated.
std::vector<Guard> PostgresDialect::installed_guards(const Relation& table) {
  const postgres::Result rows = connection_.query(R"(
      WITH RECURSIVE tree(oid) AS (
        SELECT $1::oid UNION
        SELECT i.inhrelid FROM tree JOIN pg_inherits i ON i.inhparent = tree.oid
          JOIN pg_class c ON c.oid = i.inhrelid AND c.relispartition)
      SELECT t.tgname, format('%I.%I', n.nspname, c.relname), a.attname, p.prosrc,
             t.tgrelid = $1 AND t.tgtype = 19,
             NOT EXISTS (SELECT FROM tree JOIN pg_trigger copy ON copy.tgrelid = tree.oid
                          WHERE copy.tgname = t.tgname AND copy.tgenabled <> 'A'),
             CASE WHEN '!' || p.proname = t.tgname AND NOT EXISTS (
                    SELECT FROM pg_trigger other WHERE other.tgfoid = p.oid AND other.oid <> t.oid AND other.tgparentid = 0)
                  THEN format('%s.%I', p.pronamespace::regnamespace, p.proname) END
        FROM tree JOIN pg_trigger t ON t.tgrelid = tree.oid JOIN pg_proc p ON p.oid = t.tgfoid
        JOIN pg_class c ON c.oid = t.tgrelid JOIN pg_namespace n ON n.oid = c.relnamespace
        LEFT JOIN pg_attribute a ON a.attrelid = t.tgrelid AND a.attnum = t.tgattr[0]
       WHERE t.tgparentid = 0 AND t.tgname LIKE '!%' ORDER BY 2, a.attnum, 1)",
                                                  {table.id});
  std::vector<Guard> guards;
  for (int row = 0; row < rows.rows(); ++row) {
    const std::optional<GuardName> name = GuardName::parse(rows.text(row, 0).substr(1));
    if (!name) continue;
    Guard& guard = guards.emplace_back(Guard{
        .name = *name,
        .columns = {rows.string(row, 2)},
        .definition = rows.flag(row, 4) ? definition(rows.text(row, 2), rows.text(row, 3)) : "",
        .is_enabled = rows.flag(row, 5),
        .drop = {fmt::format("DROP TRIGGER IF EXISTS {} ON {}", quote_name(rows.text(row, 0)), rows.text(row, 1))}});
    if (!rows.is_null(row, 6)) guard.drop.push_back(fmt::format("DROP FUNCTION IF EXISTS {}()", rows.text(row, 6)));
  }
  return guards;
}

void PostgresDialect::check_rights(const GuardChange& change) {
  const postgres::Result row = connection_.query(
      "SELECT pg_has_role(relowner, 'USAGE'), relowner::regrole, has_schema_privilege(relnamespace, 'CREATE'),"
      " relnamespace::regnamespace, (SELECT rolsuper FROM pg_roles WHERE oid = relowner) FROM pg_class WHERE oid = $1",
      {change.table.id});
  const std::string user = quote_name(connection_.user());
  if (row.rows() > 0 && !row.flag(0, 0)) {
    throw Error(
        ErrorKind::usage, fmt::format("only the owner of {} may change its guards", change.table.label()),
        fmt::format("Connect as {}, or run {} TO {}", row.text(0, 1),
                    row.flag(0, 4) ? "ALTER TABLE " + change.table.sql + " OWNER" : "GRANT " + row.string(0, 1), user));
  }
  if (row.rows() > 0 && !row.flag(0, 2) && !change.added.empty()) {
    throw Error(ErrorKind::usage, fmt::format("a guard of {} needs a function in that schema", change.table.label()),
                fmt::format("Run GRANT CREATE ON SCHEMA {} TO {}", row.text(0, 3), user));
  }
}

void PostgresDialect::apply(std::span<const GuardChange> changes) {
  using std::chrono::milliseconds;
  for (const GuardChange& change : changes) check_rights(change);
  connection_.query("BEGIN");
  // The first table's writers also wait for the locks on all later ones, so the timeout is for all together.
  const auto deadline = std::chrono::steady_clock::now() + lock_timeout_;
  for (const GuardChange& change : changes) {
    try {
      set_lock_timeout(std::chrono::duration_cast<milliseconds>(deadline - std::chrono::steady_clock::now()));
      // Dropping takes the stronger lock, and taking that second invites a deadlock.
      for (const Guard& guard : change.dropped) connection_.query(joined(guard.drop, ";"));
      for (const Guard& guard : change.added) connection_.query(joined(guard.create, ";"));
    } catch (const postgres::ServerError& error) {
      fail_on(change.table, "TRIGGER", error);
    }
  }
  drop_unused_functions();
  connection_.query("COMMIT");
}

void PostgresDialect::drop_unused_functions() {
  const postgres::Result rows = connection_.query(R"(
      SELECT proname, pronamespace::regnamespace FROM pg_proc p
       WHERE proname LIKE 'detoast%' AND prorettype = 'trigger'::regtype AND pg_has_role(proowner, 'USAGE')
         AND has_schema_privilege(pronamespace, 'USAGE') AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgfoid = p.oid))");
  for (int row = 0; row < rows.rows(); ++row) {
    if (!GuardName::parse(rows.text(row, 0))) continue;
    connection_.query(fmt::format("DROP FUNCTION {}.{}()", rows.text(row, 1), quote_name(rows.text(row, 0))));
  }
}

std::string PostgresDialect::script(const Statements& statements) const {
  std::string text = "-- detoast's guards. Run them in one transaction, with a lock_timeout.\n";
  for (const std::string& statement : statements) {
    text += fmt::format("{}{};\n", statement.starts_with("CREATE OR REPLACE FUNCTION") ? "\n" : "", statement);
  }
  return text;
}

}  // namespace detoast::sql
