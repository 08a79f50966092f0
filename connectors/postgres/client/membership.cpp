#include "connectors/postgres/client/membership.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "connectors/postgres/client/text_cursor.h"

namespace detoast::postgres {
namespace {

using TableList = std::vector<const CatalogTable*>;

/// A row of pg_publication_tables. A publication that does not go through the root has one for each leaf instead.
struct Listing {
  std::string row_filter;
  /// Sorted. Postgres 14 does not say.
  std::optional<Names> columns;
  /// The publication names it.
  bool is_named = false;
};

using Listings = std::map<Oid, Listing>;

void add_listings(const Result& rows, Listings& listings) {
  for (int i = 0; i < rows.rows(); ++i) {
    Listing& listing = listings[rows.oid(i, 0)] = {rows.string(i, 1), {}, rows.flag(i, 3)};
    if (!rows.is_null(i, 2)) std::ranges::sort(listing.columns.emplace(parse_text_array(rows.text(i, 2))));
  }
}

// That view takes time for every table of the publication, and from Postgres 16 on waits for a lock on each. A table
// that is no partition and has none can do without it.
Result read_plain_listings(Connection& connection, std::span<const Oid> oids, const std::string& publication) {
  const bool has_lists = connection.version() >= 150000;
  const std::string details = fmt::format(R"(
      CASE WHEN NOT by_schema THEN pg_get_expr(r.prqual, r.prrelid) END, ARRAY(
        SELECT attname FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped
           AND coalesce(attnum = ANY (r.prattrs), attgenerated = '' {})))",
                                          connection.version() >= 180000 ? "OR attgenerated = p.pubgencols" : "");
  const char* const by_schema =
      "OR EXISTS (SELECT FROM pg_publication_namespace WHERE pnpubid = p.oid AND pnnspid = c.relnamespace)";
  return connection.query(fmt::format(R"(
      SELECT c.oid, {}, r.oid IS NOT NULL
        FROM pg_publication p JOIN pg_class c ON c.oid = ANY ($2::oid[]) AND c.relpersistence = 'p' LEFT JOIN LATERAL (
               SELECT * FROM pg_publication_rel WHERE prpubid = p.oid AND prrelid = c.oid OFFSET 0) r ON true,
             LATERAL (SELECT p.puballtables {}) s(by_schema)
       WHERE p.pubname = $1 AND (by_schema OR r.oid IS NOT NULL))",
                                      has_lists ? details : "NULL, NULL", has_lists ? by_schema : ""),
                          {publication, oid_list(oids)});
}

Result read_other_listings(Connection& connection, std::span<const Oid> oids, const std::string& publication) {
  try {
    return connection.query(fmt::format(R"(
      SELECT c.oid, {}, EXISTS (SELECT FROM pg_publication_rel r JOIN pg_publication p ON p.oid = r.prpubid
                                 WHERE p.pubname = $1 AND r.prrelid = c.oid)
        FROM pg_publication_tables t, LATERAL (
               SELECT c.oid FROM pg_namespace n JOIN pg_class c ON c.relnamespace = n.oid
                WHERE n.nspname = t.schemaname AND c.relname = t.tablename OFFSET 0) c
       WHERE t.pubname = $1 AND c.oid = ANY ($2::oid[]))",
                                        connection.version() >= 150000 ? "t.rowfilter, t.attnames" : "NULL, NULL"),
                            {publication, oid_list(oids)});
  } catch (const ServerError& error) {
    // The view finds the publication in the snapshot, and then looks for it as it is now.
    if (!error.is(undefined_object)) throw;
    throw ServerError(fmt::format("the publication {} was dropped just now", publication), serialization_failure);
  }
}

Listings read_listings(Connection& connection, const TableList& tables, const std::string& publication) {
  std::vector<Oid> plain;
  std::vector<Oid> others;
  for (const CatalogTable* table : tables) {
    const bool is_plain = table->kind == 'r' && table->attached_xmin.empty();
    (is_plain ? plain : others).push_back(table->oid);
    if (table->holds_rows()) continue;
    for (const CatalogRelation& leaf : table->leaves) others.push_back(leaf.oid);
  }
  Listings listings;
  if (!plain.empty()) add_listings(read_plain_listings(connection, plain, publication), listings);
  if (!others.empty()) add_listings(read_other_listings(connection, others, publication), listings);
  return listings;
}

/// A row for each table, or none without the publication.
Result read_evidence(Connection& connection, const TableList& tables, const std::string& publication) {
  std::vector<Oid> roots;
  Names leaves;
  for (const CatalogTable* table : tables) {
    roots.push_back(table->oid);
    leaves.push_back(oid_array(table->leaves));
  }
  const char* by_schema = connection.version() >= 150000 ? R"(
      (SELECT string_agg(n.oid::text, ',' ORDER BY n.oid)
         FROM pg_publication_namespace n JOIN pg_class c ON c.relnamespace = n.pnnspid
        WHERE n.pnpubid = p.oid AND c.oid = ANY (above)))"
                                                         : "NULL";
  return connection.query(fmt::format(R"(
      SELECT concat_ws('/', p.oid, p.xmin,
          (SELECT string_agg(r.oid::text, ',' ORDER BY r.oid)
             FROM (SELECT DISTINCT unnest(above || leaves::oid[])) u(relation),
                  LATERAL (SELECT * FROM pg_publication_rel WHERE prrelid = relation OFFSET 0) r
            WHERE r.prpubid = p.oid),
          (SELECT string_agg(d.xmin::text, ',')
             FROM (SELECT xmin, refclassid FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = root OFFSET 0) d
            WHERE d.refclassid = 'pg_namespace'::regclass), {})
        FROM pg_publication p, unnest($2::oid[], $3::text[]) WITH ORDINALITY t(root, leaves, place),
             LATERAL (SELECT root || ARRAY(SELECT relid::oid FROM pg_partition_ancestors(root)) OFFSET 0) a(above)
       WHERE p.pubname = $1 ORDER BY place)",
                                      by_schema),
                          {publication, oid_list(roots), array_literal(leaves)});
}

Membership membership_of(const CatalogTable& table, const Listings& listings) {
  std::vector<const Listing*> own;
  const auto root = listings.find(table.oid);
  if (root != listings.end()) own.push_back(&root->second);
  for (const CatalogRelation& leaf : table.leaves) {
    if (leaf.oid != table.oid && listings.contains(leaf.oid)) own.push_back(&listings.at(leaf.oid));
  }
  const bool is_whole = own.size() == 1 && root != listings.end();
  const Listing first = own.empty() ? Listing() : *own.front();
  // One snapshot query cannot honour leaves that are published differently.
  const auto is_like_first = [&](const Listing* one) {
    return one->columns == first.columns && one->row_filter == first.row_filter;
  };
  Membership membership{
      .is_published = (is_whole || own.size() == table.leaves.size()) && std::ranges::all_of(own, is_like_first),
      .is_listed = is_whole && table.holds_rows() && first.is_named,
      .row_filter = first.row_filter};
  for (const CatalogColumn& column : table.columns) {
    // Before 18 the view lists generated columns, although the stream never has them.
    if (column.is_generated && (table.server_version < 180000 || !first.columns)) continue;
    if (!first.columns || std::ranges::binary_search(*first.columns, column.name))
      membership.columns.push_back(column.name);
  }
  return membership;
}

std::vector<Membership> read_all(Connection& connection, const TableList& tables, const std::string& publication) {
  if (tables.empty()) return {};
  const Listings listings = read_listings(connection, tables, publication);
  const Result evidence = read_evidence(connection, tables, publication);
  std::vector<Membership> memberships;
  for (const CatalogTable* table : tables) {
    const auto row = static_cast<int>(memberships.size());
    memberships.push_back(membership_of(*table, listings));
    if (row < evidence.rows()) memberships.back().evidence = evidence.text(row, 0);
  }
  return memberships;
}

}  // namespace

Membership read_membership(Connection& connection, const CatalogTable& table, const std::string& publication) {
  return read_all(connection, {&table}, publication).front();
}

void read_memberships(Connection& connection, std::span<PublishedTable> tables, const std::string& publication) {
  TableList list;
  for (const PublishedTable& table : tables) list.push_back(&table);
  std::vector<Membership> memberships = read_all(connection, list, publication);
  for (std::size_t i = 0; i < tables.size(); ++i) tables[i].membership = std::move(memberships[i]);
}

std::vector<PublishedTable> read_published_tables(Connection& connection, std::span<const Oid> oids,
                                                  const std::string& publication) {
  std::vector<PublishedTable> tables;
  for (CatalogTable& table : read_tables(connection, oids)) tables.push_back({std::move(table)});
  read_memberships(connection, tables, publication);
  return tables;
}

std::vector<Oid> oids_of(std::span<const PublishedTable> tables) {
  std::vector<Oid> oids(tables.size());
  std::ranges::transform(tables, oids.begin(), &PublishedTable::oid);
  return oids;
}

// A transaction below the slot's catalog_xmin ended before the slot's confirmed position.
std::set<Oid> find_settled_before_slot(Connection& connection, std::span<const Oid> tables,
                                       const std::string& publication, const std::string& slot) {
  const char* by_schema = "UNION ALL SELECT xmin FROM pg_publication_namespace WHERE pnpubid = p.oid";
  const std::string sql = fmt::format(R"(
      SELECT root FROM unnest($3::oid[]) root LEFT JOIN pg_publication p ON pubname = $1,
             (SELECT age(catalog_xmin) FROM pg_replication_slots WHERE slot_name = $2 OFFSET 0) s(oldest),
             LATERAL (SELECT root || ARRAY(SELECT relid::oid FROM pg_partition_ancestors(root)
                                           UNION SELECT relid::oid FROM pg_partition_tree(root)) OFFSET 0) f(family)
       WHERE (SELECT bool_and(age(written) > oldest) FROM (
                SELECT p.xmin
                UNION ALL SELECT xmin FROM (SELECT xmin, prpubid FROM pg_publication_rel WHERE prrelid = ANY (family) OFFSET 0) r
                           WHERE prpubid = p.oid
                UNION ALL SELECT xmin FROM pg_class WHERE oid = ANY (family)
                UNION ALL SELECT xmin FROM pg_attribute WHERE attrelid = ANY (family)
                UNION ALL SELECT xmin FROM pg_index WHERE indrelid = ANY (family)
                UNION ALL SELECT xmin FROM pg_inherits WHERE inhrelid = ANY (family) {}) w(written)))",
                                      connection.version() >= 150000 ? by_schema : "");
  const Result rows = connection.query(sql, {publication, slot, oid_list(tables)});
  std::set<Oid> settled;
  for (int i = 0; i < rows.rows(); ++i) settled.insert(rows.oid(i, 0));
  return settled;
}

}  // namespace detoast::postgres
