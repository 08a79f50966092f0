#include "connectors/postgres/client/catalog.h"

#include <algorithm>
#include <map>

#include "processor/base/joined.h"

namespace detoast::postgres {
namespace {

bool covers(const Names& names, const Names& part) {
  return std::ranges::all_of(part, [&](const std::string& name) { return std::ranges::count(names, name) > 0; });
}

/// A table, and then its partitions at every depth.
using Tree = std::vector<CatalogRelation>;
using TablesByOid = std::map<Oid, CatalogTable>;

// pg_partition_tree() would not obey the transaction's snapshot.
std::map<Oid, Tree> read_trees(Connection& connection, const std::string& roots) {
  const Result rows = connection.query(R"(
      WITH RECURSIVE tree(root, oid, depth, is_parent) AS (
        SELECT oid, oid, 0, relkind = 'p' FROM pg_class WHERE oid = ANY ($1::oid[])
        UNION ALL
        SELECT root, inhrelid, depth + 1, (SELECT relkind = 'p' FROM pg_class WHERE oid = inhrelid)
          FROM tree, LATERAL (SELECT inhrelid FROM pg_inherits WHERE inhparent = tree.oid AND is_parent OFFSET 0) i)
      SELECT oid, c.*, root FROM tree, LATERAL (
               SELECT n.nspname, c.relname, c.relkind, c.relreplident, c.relpersistence = 'p', c.reltoastrelid,
                      c.relfilenode, i.xmin, i.xmin = t.xmin AND depth = 1,
                      greatest(c.reltuples::bigint, pg_stat_get_live_tuples(c.oid)),
                      has_schema_privilege(n.oid, 'USAGE'), row_security_active(c.oid)
                 FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
                      LEFT JOIN pg_inherits i ON i.inhrelid = c.oid AND c.relispartition
                      LEFT JOIN pg_type t ON t.oid = c.reltype
                WHERE c.oid = tree.oid OFFSET 0) c
       ORDER BY depth, oid)",
                                       {roots});
  std::map<Oid, Tree> trees;
  for (int i = 0; i < rows.rows(); ++i) {
    trees[rows.oid(i, 13)].push_back(
        {rows.oid(i, 0), rows.string(i, 1), rows.string(i, 2), rows.text(i, 3)[0], rows.text(i, 4)[0], rows.flag(i, 5),
         rows.oid(i, 6), rows.oid(i, 7), rows.string(i, 8), rows.flag(i, 9),
         static_cast<std::uint64_t>(rows.integer(i, 10)), rows.flag(i, 11), rows.flag(i, 12)});
  }
  return trees;
}

void read_keys(Connection& connection, std::map<Oid, Tree>& trees) {
  std::multimap<Oid, CatalogRelation*> by_oid;
  std::vector<Oid> oids;
  for (auto& [root, tree] : trees) {
    for (CatalogRelation& relation : tree) by_oid.emplace(oids.emplace_back(relation.oid), &relation);
  }
  const Result rows = connection.query(R"(
      SELECT indrelid, (SELECT attname FROM pg_attribute WHERE attrelid = indrelid AND attnum = k.number), indisprimary,
             indimmediate, indisreplident
        FROM pg_index, unnest(indkey::int2[]) WITH ORDINALITY k(number, n)
       WHERE indrelid = ANY ($1::oid[]) AND (indisprimary OR indisreplident) AND indisvalid AND k.n <= indnkeyatts
       ORDER BY indexrelid, k.n)",
                                       {oid_list(oids)});
  for (int i = 0; i < rows.rows(); ++i) {
    for (auto [at, end] = by_oid.equal_range(rows.oid(i, 0)); at != end; ++at) {
      CatalogRelation& relation = *at->second;
      if (rows.flag(i, 2)) relation.primary_key.push_back(rows.string(i, 1));
      relation.has_deferrable_key |= rows.flag(i, 2) && !rows.flag(i, 3);
      // A deferrable primary key is no replica identity.
      if (relation.identity == 'd' ? rows.flag(i, 2) && rows.flag(i, 3) : relation.identity == 'i' && rows.flag(i, 4))
        relation.identity_key.push_back(rows.string(i, 1));
    }
  }
}

// OIDs below 16384 are built in.
void read_type_evidence(Connection& connection, const std::vector<Oid>& oids, TablesByOid& tables) {
  const Result rows = connection.query(R"(
      WITH RECURSIVE inside(root, attnum, type) AS (
        SELECT attrelid, attnum, atttypid FROM pg_attribute
         WHERE attrelid = ANY ($1::oid[]) AND attnum > 0 AND attlen = -1 AND atttypid >= 16384
        UNION
        SELECT root, inside.attnum, part FROM inside JOIN pg_type t ON t.oid = type AND type >= 16384, LATERAL (
                 VALUES (t.typelem), (t.typbasetype)
                 UNION ALL SELECT rngsubtype FROM pg_range WHERE t.oid IN (rngtypid, rngmultitypid)
                 UNION ALL SELECT atttypid FROM pg_attribute a WHERE attrelid = t.typrelid AND a.attnum > 0) p(part))
      SELECT root, attnum, encode(sha256(textsend(string_agg(fact, ' ' ORDER BY fact))), 'hex')
        FROM inside JOIN pg_type t ON t.oid = type, LATERAL (
               SELECT concat(oid, '@', xmin) FROM pg_enum WHERE enumtypid = t.oid
               UNION ALL SELECT concat(attrelid, '.', a.attnum, ':', atttypid) FROM pg_attribute a
                          WHERE attrelid = t.typrelid AND a.attnum > 0) f(fact)
       GROUP BY root, attnum)",
                                       {oid_list(oids)});
  for (int i = 0; i < rows.rows(); ++i) {
    std::vector<CatalogColumn>& columns = tables.at(rows.oid(i, 0)).columns;
    const auto column = std::ranges::find(columns, rows.integer(i, 1), &CatalogColumn::number);
    if (column != columns.end()) column->type_evidence = rows.text(i, 2);
  }
}

// A right is asked for by the column's number, since a migration may rename or drop the column meanwhile.
void read_columns(Connection& connection, TablesByOid& tables) {
  std::vector<Oid> roots;
  Names leaves;
  for (const auto& [oid, table] : tables) {
    roots.push_back(oid);
    leaves.push_back(oid_array(table.leaves));
  }
  const Result rows = connection.query(R"(
      SELECT a.*, root FROM unnest($1::oid[], $2::text[]) t(root, leaves), LATERAL (
        SELECT attname, attnum, atttypid, atttypmod, format_type(atttypid, -1), xmin, attgenerated <> '', attisdropped,
               NOT attnotnull, CASE WHEN atthasdef AND attgenerated = '' THEN
                 (SELECT pg_get_expr(adbin, 0) FROM pg_attrdef WHERE adrelid = attrelid AND adnum = attnum) END,
               format_type(atttypid, atttypmod), attlen = -1 AND atttypid >= 16384, attgenerated = 'v', attidentity = 'a',
               CASE WHEN leaves::oid[] = ARRAY[root] THEN array_to_string(attmissingval, '') ELSE
                 (SELECT array_to_string(l.attmissingval, '') FROM pg_attribute l
                   WHERE l.attrelid = ANY (leaves::oid[]) AND l.attname = a.attname AND l.atthasmissing LIMIT 1) END,
               has_column_privilege(attrelid, attnum, 'SELECT') IS NOT FALSE
          FROM pg_attribute a WHERE attrelid = root AND attnum > 0 ORDER BY attnum) a)",
                                       {oid_list(roots), array_literal(leaves)});
  std::vector<Oid> with_user_types;
  for (int i = 0; i < rows.rows(); ++i) {
    CatalogTable& table = tables.at(rows.oid(i, 16));
    table.last_column = static_cast<int>(rows.integer(i, 1));
    if (rows.flag(i, 7)) continue;
    table.columns.push_back({rows.string(i, 0), table.last_column, rows.oid(i, 2),
                             static_cast<std::int32_t>(rows.integer(i, 3)), rows.string(i, 4), rows.string(i, 5),
                             rows.flag(i, 6), rows.flag(i, 8), rows.string(i, 9), rows.string(i, 10)});
    CatalogColumn& column = table.columns.back();
    column.is_virtual = rows.flag(i, 12);
    column.is_always_identity = rows.flag(i, 13);
    if (!rows.is_null(i, 14)) column.older_rows_value = rows.text(i, 14);
    column.is_readable = rows.flag(i, 15);
    if (rows.flag(i, 11)) with_user_types.push_back(table.oid);
  }
  if (!with_user_types.empty()) read_type_evidence(connection, with_user_types, tables);
}

}  // namespace

std::string oid_list(std::span<const Oid> oids) {
  return '{' + joined(oids, ",", [](Oid oid) { return to_string(oid); }) + '}';
}

const CatalogColumn* CatalogTable::column(std::string_view column_name) const {
  const auto found = std::ranges::find(columns, column_name, &CatalogColumn::name);
  return found == columns.end() ? nullptr : &*found;
}

Names CatalogTable::column_names() const {
  Names names;
  for (const CatalogColumn& one : columns) names.push_back(one.name);
  return names;
}

bool CatalogTable::has_full_identity() const {
  return std::ranges::all_of(leaves, [](const CatalogRelation& leaf) { return leaf.identity == 'f'; });
}

std::uint64_t CatalogTable::estimated_rows() const {
  std::uint64_t rows = 0;
  for (const CatalogRelation& leaf : leaves) rows += leaf.own_rows;
  return rows;
}

Names CatalogTable::row_key() const {
  // A change of a key column that a leaf's identity leaves out comes without the old key.
  const auto is_usable = [&](const Names& key) {
    return !key.empty() && std::ranges::all_of(leaves, [&](const CatalogRelation& leaf) {
      return leaf.identity_key.empty() || covers(leaf.identity_key, key);
    });
  };
  if (is_usable(primary_key)) return primary_key;
  return is_usable(identity_key) ? identity_key : Names{};
}

std::optional<Oid> find_relation(Connection& connection, std::string_view schema, std::string_view name) {
  const Result row = connection.query(R"(
      SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
       WHERE n.nspname = $1::text AND c.relname = $2::text)",
                                      {std::string(schema), std::string(name)});
  return row.rows() == 0 ? std::nullopt : std::optional(row.oid(0, 0));
}

std::vector<Oid> find_relations(Connection& connection, std::span<const QualifiedName> names) {
  Names schemas;
  Names tables;
  for (const auto& [schema, name] : names) {
    schemas.push_back(schema);
    tables.push_back(name);
  }
  const Result rows = connection.query(R"(
      SELECT oid FROM unnest($1::text[], $2::text[]) t(schema, name), LATERAL (
               SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
                WHERE nspname = schema AND relname = name OFFSET 0) c)",
                                       {array_literal(schemas), array_literal(tables)});
  std::vector<Oid> oids(static_cast<std::size_t>(rows.rows()));
  for (int i = 0; i < rows.rows(); ++i) oids[static_cast<std::size_t>(i)] = rows.oid(i, 0);
  return oids;
}

std::vector<CatalogTable> read_tables(Connection& connection, std::span<const Oid> oids) {
  std::map<Oid, Tree> trees = oids.empty() ? std::map<Oid, Tree>() : read_trees(connection, oid_list(oids));
  if (trees.empty()) return {};
  read_keys(connection, trees);
  TablesByOid tables;
  for (const auto& [oid, tree] : trees) {
    CatalogTable& table = tables[oid] = {tree.front()};
    std::ranges::copy_if(tree, std::back_inserter(table.leaves), &CatalogRelation::holds_rows);
    table.server_version = connection.version();
  }
  read_columns(connection, tables);
  std::vector<CatalogTable> found;
  for (const Oid oid : oids) {
    auto node = tables.extract(oid);
    // One without columns has been dropped between the statements, unless it never had a key.
    if (node && (node.mapped().last_column > 0 || node.mapped().row_key().empty()))
      found.push_back(std::move(node.mapped()));
  }
  return found;
}

std::optional<CatalogTable> read_table(Connection& connection, Oid oid) {
  std::vector<CatalogTable> found = read_tables(connection, {&oid, 1});
  return found.empty() ? std::nullopt : std::optional(std::move(found.front()));
}

}  // namespace detoast::postgres
