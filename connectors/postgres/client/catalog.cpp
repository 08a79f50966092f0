#include "connectors/postgres/client/catalog.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "connectors/postgres/client/text_cursor.h"

namespace detoast::postgres {
namespace {

bool covers(const Names& names, const Names& part) {
  return std::ranges::all_of(part, [&](const std::string& name) { return std::ranges::count(names, name) > 0; });
}

// The table comes first. pg_partition_tree() would not obey the transaction's snapshot.
std::vector<CatalogRelation> read_tree(Connection& connection, Oid oid) {
  const Result rows = connection.query(R"(
      WITH RECURSIVE tree(oid, depth) AS (
        SELECT $1::oid, 0
        UNION ALL
        SELECT i.inhrelid, depth + 1
          FROM tree JOIN pg_class p ON p.oid = tree.oid AND p.relkind = 'p' JOIN pg_inherits i ON i.inhparent = p.oid)
      SELECT c.oid, n.nspname, c.relname, c.relkind, c.relreplident, c.relpersistence = 'p', c.reltoastrelid,
             c.relfilenode, i.xmin, i.xmin = t.xmin AND depth = 1,
             greatest(c.reltuples::bigint, pg_stat_get_live_tuples(c.oid))
        FROM tree JOIN pg_class c USING (oid) JOIN pg_namespace n ON n.oid = c.relnamespace
             LEFT JOIN pg_inherits i ON i.inhrelid = c.oid AND c.relispartition LEFT JOIN pg_type t ON t.oid = c.reltype
       ORDER BY depth, c.oid)",
                                       {to_string(oid)});
  std::vector<CatalogRelation> tree;
  tree.reserve(static_cast<std::size_t>(rows.rows()));
  for (int i = 0; i < rows.rows(); ++i) {
    tree.push_back({rows.oid(i, 0), rows.string(i, 1), rows.string(i, 2), rows.text(i, 3)[0], rows.text(i, 4)[0],
                    rows.flag(i, 5), rows.oid(i, 6), rows.oid(i, 7), rows.string(i, 8), rows.flag(i, 9),
                    static_cast<std::uint64_t>(rows.integer(i, 10))});
  }
  return tree;
}

void read_keys(Connection& connection, std::vector<CatalogRelation>& tree) {
  const Result rows = connection.query(R"(
      SELECT i.indrelid, a.attname, i.indisprimary, i.indimmediate, i.indisreplident
        FROM pg_index i CROSS JOIN unnest(i.indkey::int2[]) WITH ORDINALITY k(attnum, n)
             JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = k.attnum
       WHERE i.indrelid = ANY ($1::oid[]) AND (i.indisprimary OR i.indisreplident) AND i.indisvalid
             AND k.n <= i.indnkeyatts
       ORDER BY i.indexrelid, k.n)",
                                       {oid_array(tree)});
  std::map<Oid, CatalogRelation*> by_oid;
  for (CatalogRelation& relation : tree) by_oid[relation.oid] = &relation;
  for (int i = 0; i < rows.rows(); ++i) {
    CatalogRelation& relation = *by_oid.at(rows.oid(i, 0));
    if (rows.flag(i, 2)) relation.primary_key.push_back(rows.string(i, 1));
    relation.has_deferrable_key |= rows.flag(i, 2) && !rows.flag(i, 3);
    // A deferrable primary key is no replica identity.
    if (relation.identity == 'd' ? rows.flag(i, 2) && rows.flag(i, 3) : relation.identity == 'i' && rows.flag(i, 4)) {
      relation.identity_key.push_back(rows.string(i, 1));
    }
  }
}

// OIDs below 16384 are built in.
void read_type_evidence(Connection& connection, CatalogTable& table) {
  const Result rows = connection.query(R"(
      WITH RECURSIVE inside(attnum, type) AS (
        SELECT attnum, atttypid FROM pg_attribute WHERE attrelid = $1 AND attnum > 0 AND attlen = -1
        UNION
        SELECT inside.attnum, part FROM inside JOIN pg_type t ON t.oid = type AND type >= 16384, LATERAL (
                 VALUES (t.typelem), (t.typbasetype)
                 UNION ALL SELECT rngsubtype FROM pg_range WHERE t.oid IN (rngtypid, rngmultitypid)
                 UNION ALL SELECT atttypid FROM pg_attribute a WHERE attrelid = t.typrelid AND a.attnum > 0) p(part))
      SELECT attnum, encode(sha256(textsend(string_agg(fact, ' ' ORDER BY fact))), 'hex')
        FROM inside JOIN pg_type t ON t.oid = type, LATERAL (
               SELECT concat(oid, '@', xmin) FROM pg_enum WHERE enumtypid = t.oid
               UNION ALL SELECT concat(attrelid, '.', a.attnum, ':', atttypid) FROM pg_attribute a
                          WHERE attrelid = t.typrelid AND a.attnum > 0) f(fact)
       GROUP BY attnum)",
                                       {to_string(table.oid)});
  for (int i = 0; i < rows.rows(); ++i) {
    const auto column = std::ranges::find(table.columns, rows.integer(i, 0), &CatalogColumn::number);
    if (column != table.columns.end()) column->type_evidence = rows.text(i, 1);
  }
}

void read_columns(Connection& connection, CatalogTable& table) {
  const Result rows = connection.query(R"(
      SELECT attname, attnum, atttypid, atttypmod, format_type(atttypid, -1), xmin, attgenerated <> '', attisdropped,
             NOT attnotnull, (SELECT pg_get_expr(adbin, 0) FROM pg_attrdef
                               WHERE adrelid = attrelid AND adnum = attnum AND attgenerated = ''),
             format_type(atttypid, atttypmod), attlen = -1 AND atttypid >= 16384, attgenerated = 'v', attidentity = 'a',
             (SELECT array_to_string(l.attmissingval, '') FROM pg_attribute l
               WHERE l.attrelid = ANY ($2::oid[]) AND l.attname = a.attname AND l.atthasmissing LIMIT 1)
        FROM pg_attribute a WHERE attrelid = $1 AND attnum > 0 ORDER BY attnum)",
                                       {to_string(table.oid), oid_array(table.leaves)});
  bool has_user_types = false;
  for (int i = 0; i < rows.rows(); ++i) {
    table.last_column = static_cast<int>(rows.integer(i, 1));
    if (rows.flag(i, 7)) continue;
    table.columns.push_back({rows.string(i, 0), table.last_column, rows.oid(i, 2),
                             static_cast<std::int32_t>(rows.integer(i, 3)), rows.string(i, 4), rows.string(i, 5),
                             rows.flag(i, 6), rows.flag(i, 8), rows.string(i, 9), rows.string(i, 10)});
    CatalogColumn& column = table.columns.back();
    column.is_virtual = rows.flag(i, 12);
    column.is_always_identity = rows.flag(i, 13);
    if (!rows.is_null(i, 14)) column.older_rows_value = rows.text(i, 14);
    has_user_types |= rows.flag(i, 11);
  }
  if (has_user_types) read_type_evidence(connection, table);
}

std::string read_evidence(Connection& connection, const CatalogTable& table, const std::string& publication) {
  const char* by_schema = connection.version() >= 150000 ? R"(
      (SELECT string_agg(n.oid::text, ',' ORDER BY n.oid)
         FROM pg_publication_namespace n JOIN pg_class c ON c.relnamespace = n.pnnspid
        WHERE n.pnpubid = p.oid AND c.oid = ANY (above)))"
                                                         : "NULL";
  const Result row = connection.query(fmt::format(R"(
      SELECT concat_ws('/', p.oid, p.xmin,
          (SELECT string_agg(r.oid::text, ',' ORDER BY r.oid)
             FROM pg_publication_rel r WHERE r.prpubid = p.oid AND r.prrelid = ANY (above || $3::oid[])),
          (SELECT string_agg(d.xmin::text, ',') FROM pg_depend d
            WHERE d.classid = 'pg_class'::regclass AND d.objid = $2 AND d.refclassid = 'pg_namespace'::regclass), {})
        FROM pg_publication p, (SELECT $2::oid || ARRAY(SELECT relid::oid FROM pg_partition_ancestors($2))) a(above)
       WHERE p.pubname = $1)",
                                                  by_schema),
                                      {publication, to_string(table.oid), oid_array(table.leaves)});
  return row.rows() == 0 ? "" : row.string(0, 0);
}

}  // namespace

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

std::optional<CatalogTable> read_table(Connection& connection, Oid oid) {
  std::vector<CatalogRelation> tree = read_tree(connection, oid);
  if (tree.empty()) return std::nullopt;
  read_keys(connection, tree);
  CatalogTable table{tree.front()};
  std::ranges::copy_if(tree, std::back_inserter(table.leaves), &CatalogRelation::holds_rows);
  table.server_version = connection.version();
  read_columns(connection, table);
  return table;
}

namespace {

/// The rows of pg_publication_tables for a table or its leaves: the OID, the row filter, the columns, and whether the
/// publication names it. A publication that does not go through the root lists the leaves instead.
Result read_published(Connection& connection, const CatalogTable& table, const std::string& publication) {
  // From Postgres 16 on, that view waits for a lock on any table of the publication. A plain table can do without it.
  if (connection.version() >= 160000 && table.kind == 'r' && table.attached_xmin.empty()) {
    return connection.query(R"(
        SELECT c.oid, CASE WHEN NOT by_schema THEN pg_get_expr(r.prqual, r.prrelid) END, ARRAY(
                 SELECT attname FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped
                    AND coalesce(attnum = ANY (r.prattrs),
                                 attgenerated = '' OR attgenerated::text = to_jsonb(p) ->> 'pubgencols')),
               r.oid IS NOT NULL
          FROM pg_publication p JOIN pg_class c ON c.oid = $2 AND c.relpersistence = 'p'
               LEFT JOIN pg_publication_rel r ON r.prpubid = p.oid AND r.prrelid = c.oid,
               LATERAL (SELECT p.puballtables OR EXISTS (SELECT FROM pg_publication_namespace
                                 WHERE pnpubid = p.oid AND pnnspid = c.relnamespace)) s(by_schema)
         WHERE p.pubname = $1 AND (by_schema OR r.oid IS NOT NULL))",
                            {publication, to_string(table.oid)});
  }
  try {
    return connection.query(fmt::format(R"(
      SELECT c.oid, {}, EXISTS (SELECT FROM pg_publication_rel r JOIN pg_publication p ON p.oid = r.prpubid
                                 WHERE p.pubname = $1 AND r.prrelid = c.oid)
        FROM pg_publication_tables t JOIN pg_namespace n ON n.nspname = t.schemaname
             JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = t.tablename
       WHERE t.pubname = $1 AND c.oid = ANY ($2::oid || $3::oid[]))",
                                        connection.version() >= 150000 ? "t.rowfilter, t.attnames" : "NULL, NULL"),
                            {publication, to_string(table.oid), oid_array(table.leaves)});
  } catch (const ServerError& error) {
    // The view finds the publication in the snapshot, and then looks for it as it is now.
    if (!error.is(undefined_object)) throw;
    throw ServerError(fmt::format("the publication {} was dropped just now", publication), serialization_failure);
  }
}

}  // namespace

Membership read_membership(Connection& connection, const CatalogTable& table, const std::string& publication) {
  const Result rows = read_published(connection, table, publication);
  Membership membership{.evidence = read_evidence(connection, table, publication)};
  const bool whole = rows.rows() == 1 && rows.oid(0, 0) == table.oid;
  membership.is_published = whole || static_cast<std::size_t>(rows.rows()) == table.leaves.size();
  if (rows.rows() > 0) membership.row_filter = rows.text(0, 1);
  membership.is_listed = whole && table.holds_rows() && rows.flag(0, 3);

  std::optional<Names> listed;
  for (int i = 0; i < rows.rows(); ++i) {
    if (rows.is_null(i, 2)) continue;
    Names names = parse_text_array(rows.text(i, 2));
    std::ranges::sort(names);
    // One snapshot query cannot honour leaves that are published differently.
    if (listed && (names != *listed || rows.text(i, 1) != membership.row_filter)) membership.is_published = false;
    listed = std::move(names);
  }
  for (const CatalogColumn& column : table.columns) {
    // Before 18 the view lists generated columns, although the stream never has them.
    if (column.is_generated && (connection.version() < 180000 || !listed)) continue;
    if (!listed || std::ranges::binary_search(*listed, column.name)) membership.columns.push_back(column.name);
  }
  return membership;
}

// A transaction below the slot's catalog_xmin ended before the slot's confirmed position.
bool is_settled_before_slot(Connection& connection, const CatalogTable& table, const std::string& publication,
                            const std::string& slot) {
  const char* by_schema = "UNION ALL SELECT n.xmin FROM pg_publication_namespace n, p WHERE n.pnpubid = p.oid";
  const std::string sql = fmt::format(R"(
      WITH p AS (SELECT oid, xmin FROM pg_publication WHERE pubname = $1),
           t AS (SELECT unnest($3::oid || $4::oid[]) AS oid UNION SELECT relid FROM pg_partition_ancestors($3::oid)
                 UNION SELECT relid FROM pg_partition_tree($3::oid)),
           written(xmin) AS (
             SELECT xmin FROM p
             UNION ALL SELECT r.xmin FROM pg_publication_rel r, p, t WHERE r.prpubid = p.oid AND r.prrelid = t.oid
             UNION ALL SELECT c.xmin FROM pg_class c, t WHERE c.oid = t.oid
             UNION ALL SELECT a.xmin FROM pg_attribute a, t WHERE a.attrelid = t.oid
             UNION ALL SELECT i.xmin FROM pg_index i, t WHERE i.indrelid = t.oid
             UNION ALL SELECT i.xmin FROM pg_inherits i, t WHERE i.inhrelid = t.oid {})
      SELECT bool_and(age(written.xmin) > age(catalog_xmin)) FROM written, pg_replication_slots WHERE slot_name = $2)",
                                      connection.version() >= 150000 ? by_schema : "");
  return connection.query(sql, {publication, slot, to_string(table.oid), oid_array(table.leaves)}).flag(0, 0);
}

}  // namespace detoast::postgres
