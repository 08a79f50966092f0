#include "connectors/postgres/sink/sink_catalog.h"

#include <fmt/core.h>

#include "connectors/postgres/client/text_cursor.h"

namespace detoast::postgres {
namespace {

using Descriptions = std::map<Oid, std::shared_ptr<PostgresDescription>>;

// A key WITHOUT OVERLAPS is unique through an exclusion index.
void read_keys_and_rights(Connection& connection, const std::vector<Oid>& oids, const Descriptions& tables) {
  const Result rows = connection.query(R"(
      SELECT root, has_table_privilege(root, 'DELETE') AND has_any_column_privilege(root, 'SELECT')
                   AND has_any_column_privilege(root, 'INSERT') AND has_any_column_privilege(root, 'UPDATE'), i.*
        FROM unnest($1::oid[]) root LEFT JOIN LATERAL (
               SELECT ARRAY(SELECT attname FROM pg_attribute
                             WHERE attrelid = indrelid AND attnum = ANY ((indkey::int2[])[:indnkeyatts - 1])),
                      NOT indisexclusion AND NOT EXISTS (SELECT FROM pg_rewrite WHERE ev_class = indrelid)
                 FROM pg_index WHERE indrelid = root AND indisunique AND indimmediate AND indisvalid AND indpred IS NULL
                                     AND indexprs IS NULL OFFSET 0) i ON true)",
                                       {oid_list(oids)});
  for (int i = 0; i < rows.rows(); ++i) {
    PostgresDescription& table = *tables.at(rows.oid(i, 0));
    table.is_writable = rows.flag(i, 1);
    if (rows.is_null(i, 2)) continue;
    table.unique_keys.push_back(parse_text_array(rows.text(i, 2)));
    if (rows.flag(i, 3)) table.conflict_keys.push_back(table.unique_keys.back());
  }
}

bool is_table(const CatalogTable& relation) { return relation.kind == 'r' || relation.kind == 'p'; }

std::vector<std::shared_ptr<const PostgresDescription>> describe_all(Connection& connection, Types& types,
                                                                     std::vector<CatalogTable> found) {
  Descriptions tables;
  std::vector<Oid> oids;
  std::vector<std::shared_ptr<const PostgresDescription>> all;
  for (CatalogTable& one : found) {
    if (!is_table(one)) continue;
    const auto table = tables[oids.emplace_back(one.oid)] = std::make_shared<PostgresDescription>();
    table->name = {one.schema, one.name};
    table->catalog = std::move(one);
    for (const CatalogColumn& column : table->catalog.columns) {
      table->columns.push_back({column.name, types.describe(connection, column.type, column.modifier),
                                column.full_type_sql, column.is_nullable,
                                !column.default_sql.empty() || column.is_generated || column.is_always_identity,
                                column.is_generated, column.older_rows_value});
    }
    all.push_back(table);
  }
  read_keys_and_rights(connection, oids, tables);
  return all;
}

}  // namespace

std::string sql_of(const QualifiedName& name) { return quote_name(name.schema) + '.' + quote_name(name.name); }

std::vector<std::shared_ptr<const PostgresDescription>> describe_sink_tables(Connection& connection, Types& types,
                                                                             std::span<const QualifiedName> names) {
  return describe_all(connection, types, read_tables(connection, find_relations(connection, names)));
}

std::shared_ptr<const PostgresDescription> describe_sink_table(Connection& connection, Types& types,
                                                               const QualifiedName& name) {
  std::vector<CatalogTable> found = read_tables(connection, find_relations(connection, {&name, 1}));
  if (found.empty()) return nullptr;
  if (!is_table(found[0]))
    throw Error(ErrorKind::usage, fmt::format("{} in the sink is no table", found[0].label()),
                "Name another with --map");
  return describe_all(connection, types, std::move(found)).front();
}

void check_sink_rights(const Connection& connection, const PostgresDescription& description) {
  const CatalogTable& table = description.catalog;
  const std::string cause =
      fmt::format("the role {} has no permission to write to {} in the sink", connection.user(), table.label());
  const std::string role = quote_name(connection.user());
  const std::string grant = fmt::format("GRANT SELECT, INSERT, UPDATE, DELETE ON {} TO {}", table.sql(), role);
  if (!table.is_reachable) {
    throw Error(ErrorKind::usage, cause,
                fmt::format("Run GRANT USAGE ON SCHEMA {} TO {}; {}", quote_name(table.schema), role, grant));
  }
  if (!description.is_writable) throw Error(ErrorKind::usage, cause, "Run " + grant);
  if (table.has_row_security)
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
