#include <algorithm>

#include "sql/postgres/check_constraints.h"
#include "sql/postgres/postgres_dialect.h"

namespace detoast::sql {

std::vector<Relation> PostgresDialect::relations() {
  const postgres::Result rows = connection_.query(R"(
      SELECT n.nspname, c.relname, c.oid, format('%I.%I', n.nspname, c.relname),
             CASE WHEN c.relkind NOT IN ('r', 'p') THEN 3
                  WHEN c.relispartition THEN 1
                  WHEN EXISTS (SELECT FROM pg_depend d
                                WHERE d.classid = 'pg_class'::regclass AND d.objid = c.oid AND d.deptype = 'e') THEN 2
                  ELSE 0 END,
             CASE WHEN c.relispartition THEN pg_partition_root(c.oid)::oid ELSE i.inhparent END
        FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace LEFT JOIN pg_inherits i ON i.inhrelid = c.oid
       WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
       ORDER BY 1, 2)");
  std::vector<Relation> relations;
  for (int row = 0; row < rows.rows(); ++row) {
    if (relations.empty() || relations.back().id != rows.text(row, 2)) {
      relations.push_back({.schema = rows.string(row, 0),
                           .name = rows.string(row, 1),
                           .kind = static_cast<Relation::Kind>(rows.integer(row, 4)),
                           .id = rows.string(row, 2),
                           .sql = rows.string(row, 3)});
    }
    if (!rows.is_null(row, 5)) relations.back().parents.push_back(rows.string(row, 5));
  }
  return relations;
}

Table PostgresDialect::describe(const Relation& relation, const Markers& markers) {
  Table table{relation};
  const postgres::Result whole = connection_.query(R"(
      WITH RECURSIVE tree(oid) AS (
        SELECT $1::oid UNION
        SELECT i.inhrelid FROM tree JOIN pg_inherits i ON i.inhparent = tree.oid
          JOIN pg_class c ON c.oid = i.inhrelid AND c.relispartition)
      SELECT bool_or(relkind = 'p'), sum(greatest(reltuples, 0)::bigint) FILTER (WHERE relkind <> 'p')
        FROM tree JOIN pg_class USING (oid))",
                                                   {relation.id});
  table.from_sql = (whole.flag(0, 0) ? "" : "ONLY ") + relation.sql;
  table.estimated_rows = whole.integer(0, 1);

  const postgres::Result rows = connection_.query(R"(
      WITH key AS (
        SELECT (i.indkey::int2[])[0:i.indnkeyatts - 1] AS numbers FROM pg_index i
         WHERE i.indrelid = $1 AND i.indisunique AND i.indisvalid AND i.indpred IS NULL AND i.indexprs IS NULL
           AND NOT EXISTS (SELECT FROM pg_attribute a WHERE a.attrelid = $1 AND NOT a.attnotnull
                              AND a.attnum = ANY ((i.indkey::int2[])[0:i.indnkeyatts - 1]))
         ORDER BY i.indisprimary DESC, i.indisreplident DESC, i.indnkeyatts, i.indkey::text LIMIT 1)
      SELECT a.attname, format_type(a.atttypid, a.atttypmod), a.atttypid, a.atttypmod,
             array_position((SELECT numbers FROM key), a.attnum) AS place, a.attgenerated <> '',
             EXISTS (SELECT FROM pg_constraint c WHERE c.contype = 'c'
                        AND (c.conrelid = $1 OR c.conrelid IN (SELECT relid FROM pg_partition_tree($1::oid))))
        FROM pg_attribute a WHERE a.attrelid = $1 AND a.attnum > 0 AND NOT a.attisdropped
       ORDER BY place, a.attnum)",
                                                  {relation.id});
  for (int row = 0; row < rows.rows(); ++row) {
    const bool is_key = !rows.is_null(row, 4);
    // Always in quotes, since PL/pgSQL has reserved words of its own.
    Column column{
        .name = rows.string(row, 0), .sql = postgres::quote_name(rows.text(row, 0)), .type = rows.string(row, 1)};
    try {
      const std::string marker =
          forms_.complete(column, rows.oid(row, 2), static_cast<std::int32_t>(rows.integer(row, 3)), markers);
      if (rows.flag(row, 6) && column.can_hold_marker() && column.guard_limit == GuardLimit::none)
        column.guard_limit = try_check_constraints(connection_, table, column, marker);
    } catch (const postgres::ServerError& error) {
      fail_on(relation, "SELECT", error);
    }
    if (rows.flag(row, 5)) {
      // No sink writes a generated column.
      column.test_parts.clear();
      column.guard_limit = GuardLimit::none;
    }
    (is_key ? table.key : table.columns).push_back(std::move(column));
  }
  return table;
}

}  // namespace detoast::sql
