#include "connectors/postgres/sink/sink_catalog.h"

#include <fmt/core.h>

#include "connectors/postgres/client/text_cursor.h"

namespace detoast::postgres {
namespace {

// A key WITHOUT OVERLAPS is unique through an exclusion index.
void read_unique_keys(Connection& connection, PostgresDescription& table) {
  const Result rows = connection.query(R"(
      SELECT ARRAY(SELECT attname FROM pg_attribute
                    WHERE attrelid = indrelid AND attnum = ANY ((indkey::int2[])[:indnkeyatts - 1])),
             NOT indisexclusion AND NOT EXISTS (SELECT FROM pg_rewrite WHERE ev_class = indrelid)
        FROM pg_index
       WHERE indrelid = $1 AND indisunique AND indimmediate AND indisvalid AND indpred IS NULL AND indexprs IS NULL)",
                                       {to_string(table.catalog.oid)});
  for (int i = 0; i < rows.rows(); ++i) {
    table.unique_keys.push_back(parse_text_array(rows.text(i, 0)));
    if (rows.flag(i, 1)) table.conflict_keys.push_back(table.unique_keys.back());
  }
}

}  // namespace

std::string sql_of(const QualifiedName& name) { return quote_name(name.schema) + '.' + quote_name(name.name); }

std::shared_ptr<const PostgresDescription> describe_sink_table(Connection& connection, Types& types,
                                                               const QualifiedName& name) {
  const std::optional<Oid> oid = find_relation(connection, name.schema, name.name);
  std::optional<CatalogTable> found = oid ? read_table(connection, *oid) : std::nullopt;
  if (!found) return nullptr;
  if (found->kind != 'r' && found->kind != 'p')
    throw Error(ErrorKind::usage, fmt::format("{} in the sink is no table", found->label()), "Name another with --map");
  auto table = std::make_shared<PostgresDescription>();
  table->name = name;
  table->catalog = std::move(*found);
  for (const CatalogColumn& column : table->catalog.columns) {
    table->columns.push_back({column.name, types.describe(connection, column.type, column.modifier),
                              column.full_type_sql, column.is_nullable,
                              !column.default_sql.empty() || column.is_generated || column.is_always_identity,
                              column.is_generated, column.older_rows_value});
  }
  read_unique_keys(connection, *table);
  return table;
}

void check_sink_rights(Connection& connection, const CatalogTable& table) {
  const Result row = connection.query(R"(
      SELECT has_schema_privilege(relnamespace, 'USAGE'), row_security_active(oid), has_table_privilege(oid, 'DELETE')
             AND has_any_column_privilege(oid, 'SELECT') AND has_any_column_privilege(oid, 'INSERT')
             AND has_any_column_privilege(oid, 'UPDATE')
        FROM pg_class WHERE oid = $1)",
                                      {to_string(table.oid)});
  const std::string cause =
      fmt::format("the role {} has no permission to write to {} in the sink", connection.user(), table.label());
  const std::string role = quote_name(connection.user());
  const std::string grant = fmt::format("GRANT SELECT, INSERT, UPDATE, DELETE ON {} TO {}", table.sql(), role);
  if (!row.flag(0, 0)) {
    throw Error(ErrorKind::usage, cause,
                fmt::format("Run GRANT USAGE ON SCHEMA {} TO {}; {}", quote_name(table.schema), role, grant));
  }
  if (!row.flag(0, 2)) throw Error(ErrorKind::usage, cause, "Run " + grant);
  if (row.flag(0, 1))
    throw Error(ErrorKind::usage, cause + " past its row security", fmt::format("Run ALTER ROLE {} BYPASSRLS", role));
}

// Foreign keys have triggers too.
WriteEffects read_write_effects(Connection& connection, const CatalogTable& table, const Names& key) {
  std::vector<CatalogRelation> relations = table.leaves;
  relations.push_back(table);
  const Result row = connection.query(R"(
      WITH firing AS (
        SELECT * FROM pg_trigger WHERE tgrelid = ANY ($1::oid[]) AND tgenabled::text IN
                 ('A', CASE current_setting('session_replication_role') WHEN 'replica' THEN 'R' ELSE 'O' END))
      SELECT NOT EXISTS (SELECT FROM firing)
             AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = ANY ($1::oid[]) AND (indisunique OR indisexclusion)
                              GROUP BY indrelid HAVING count(*) > 1)
             AND bool_and(atttypid::regtype = ANY ('{int2,int4,int8,uuid,text,varchar}'::regtype[])
                          AND collisdeterministic IS NOT FALSE),
             EXISTS (SELECT FROM firing JOIN pg_constraint k ON k.oid = tgconstraint AND confrelid = tgrelid)
        FROM pg_attribute LEFT JOIN pg_collation c ON c.oid = attcollation
       WHERE attrelid = $2 AND attname = ANY ($3::name[]))",
                                      {oid_array(relations), to_string(table.oid), array_literal(key)});
  return {row.flag(0, 0), row.flag(0, 1)};
}

}  // namespace detoast::postgres
