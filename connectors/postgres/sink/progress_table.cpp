#include "connectors/postgres/sink/progress_table.h"

#include <fmt/core.h>

#include "processor/base/bytes.h"

namespace detoast::postgres {
namespace {

constexpr const char* create_table =
    "CREATE TABLE IF NOT EXISTS detoast.progress (pipeline text, name bytea, format int NOT NULL, value bytea NOT "
    "NULL, "
    "PRIMARY KEY (pipeline, name))";

std::string bytea_literal(std::string_view bytes) {
  std::string literal = "'\\x";
  append_hex(literal, bytes);
  return literal + '\'';
}

std::string bytes_of(std::string_view bytea) {
  std::string bytes;
  decode_hex(bytea.substr(2), bytes);
  return bytes;
}

}  // namespace

ProgressTable::ProgressTable(Connection& connection, const std::string& pipeline)
    : connection_(connection), pipeline_(quote_text(pipeline)) {
  create();
}

void ProgressTable::check_rights(Connection& connection) {
  const std::optional<Oid> table = find_relation(connection, "detoast", "progress");
  const Result row = connection.query(R"(
      SELECT n.oid IS NOT NULL, CASE WHEN n.oid IS NULL THEN has_database_privilege(current_database(), 'CREATE')
               WHEN $1::oid = 0 THEN has_schema_privilege(n.oid, 'USAGE') AND has_schema_privilege(n.oid, 'CREATE')
               ELSE has_schema_privilege(n.oid, 'USAGE') AND (SELECT bool_and(has_table_privilege($1::oid, name))
                      FROM unnest('{SELECT,INSERT,UPDATE,DELETE}'::text[]) AS name) END
        FROM (SELECT to_regnamespace('detoast')::oid) AS n(oid))",
                                      {to_string(table.value_or(Oid{}))});
  if (row.flag(0, 1)) return;
  const std::string role = quote_name(connection.user());
  std::string fix = fmt::format("Run CREATE SCHEMA detoast AUTHORIZATION {0}, or GRANT CREATE ON DATABASE {1} TO {0}",
                                role, quote_name(connection.database()));
  if (row.flag(0, 0)) fix = fmt::format("Run GRANT USAGE, CREATE ON SCHEMA detoast TO {}", role);
  if (table)
    fix = fmt::format(
        "Run GRANT USAGE ON SCHEMA detoast TO {0}; GRANT SELECT, INSERT, UPDATE, DELETE ON detoast.progress TO {0}",
        role);
  throw Error(ErrorKind::usage,
              fmt::format("the role {} has no permission to {} detoast.progress in the sink, which holds the position",
                          connection.user(), table ? "use" : "create"),
              fix);
}

void ProgressTable::create() {
  check_rights(connection_);
  if (find_relation(connection_, "detoast", "progress")) return;
  const bool has_schema = !connection_.query("SELECT to_regnamespace('detoast')").is_null(0, 0);
  try {
    connection_.query(fmt::format("{}{}", has_schema ? "" : "CREATE SCHEMA IF NOT EXISTS detoast; ", create_table));
  } catch (const ServerError& error) {
    // Another pipeline was first.
    if (!error.is("23505")) throw;
  }
}

std::vector<ProgressRow> ProgressTable::read(Connection& connection) {
  std::vector<ProgressRow> all;
  if (!find_relation(connection, "detoast", "progress")) return all;
  const Result rows = connection.query("SELECT pipeline, name, format, value FROM detoast.progress");
  for (int i = 0; i < rows.rows(); ++i)
    all.push_back({rows.string(i, 0), bytes_of(rows.text(i, 1)), rows.integer(i, 2), bytes_of(rows.text(i, 3))});
  return all;
}

bool ProgressTable::has(const Note& note) {
  return connection_
             .query(fmt::format("SELECT FROM detoast.progress WHERE pipeline = {} AND name = {} AND value = {}",
                                pipeline_, bytea_literal(note.name), bytea_literal(note.bytes)))
             .rows() > 0;
}

std::string ProgressTable::sql(const Note& note) const {
  if (note.bytes.empty()) {
    return fmt::format("DELETE FROM detoast.progress WHERE pipeline = {} AND name = {};", pipeline_,
                       bytea_literal(note.name));
  }
  return fmt::format(
      "INSERT INTO detoast.progress VALUES ({}, {}, {}, {}) ON CONFLICT (pipeline, name) DO UPDATE SET format = "
      "excluded.format, value = excluded.value;",
      pipeline_, bytea_literal(note.name), progress_format, bytea_literal(note.bytes));
}

}  // namespace detoast::postgres
