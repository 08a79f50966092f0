#include "connectors/postgres/capture/publication.h"

#include <fmt/core.h>

#include <algorithm>

#include "connectors/postgres/capture/preflight.h"
#include "processor/joined.h"
#include "processor/log.h"

namespace detoast::postgres {
namespace {

constexpr std::string_view our_comment = "Created by detoast";

Result read_publication(Connection& connection, const std::string& name) {
  return connection.query(R"(
      SELECT oid, pubinsert AND pubupdate AND pubdelete, obj_description(oid, 'pg_publication')
        FROM pg_publication WHERE pubname = $1)",
                          {name});
}

void check_operations(const std::string& name, const Result& found) {
  if (found.rows() == 0 || found.flag(0, 1)) return;
  throw Error(
      ErrorKind::usage,
      fmt::format("the publication {} leaves out inserts, updates or deletes, so stored values would go stale", name),
      fmt::format("Run ALTER PUBLICATION {} SET (publish = 'insert, update, delete, truncate')", quote_name(name)));
}

/// The statement that adds the tables. Throws if we may not run it.
std::string publishing_sql(Connection& connection, const std::string& name,
                           const std::vector<const CatalogTable*>& tables) {
  const bool exists = publication_exists(connection, name);
  Names oids;
  for (const CatalogTable* table : tables) {
    check_identity(*table);
    oids.push_back(to_string(table->oid));
  }
  const std::string list = joined(tables, ", ", &CatalogTable::from_sql);
  const std::string quoted = quote_name(name);
  std::string sql =
      exists ? fmt::format("ALTER PUBLICATION {} ADD TABLE {}", quoted, list)
             : fmt::format("CREATE PUBLICATION {} FOR TABLE {} WITH (publish_via_partition_root = true)", quoted, list);
  if (exists && !is_our_publication(connection, name)) {
    throw Error(ErrorKind::usage, fmt::format("the publication {} does not carry {}", name, tables.front()->label()),
                fmt::format("Run {}, or name another with --publication", sql));
  }
  const Result may = connection.query(R"(
      SELECT bool_and(pg_has_role(relowner, 'USAGE')) AND coalesce(
               (SELECT pg_has_role(pubowner, 'USAGE') FROM pg_publication WHERE pubname = $2),
               has_database_privilege(current_database(), 'CREATE'))
        FROM pg_class WHERE oid = ANY ($1::oid[]))",
                                      {array_literal(oids), name});
  if (may.flag(0, 0)) return sql;
  throw Error(ErrorKind::usage, fmt::format("the role {} has no permission to publish the tables", connection.user()),
              fmt::format("It must own them and have CREATE on the database (GRANT CREATE ON DATABASE {} TO {}). Or "
                          "have their owner run {}",
                          quote_name(connection.database()), quote_name(connection.user()), sql));
}

void check_published(Connection& connection, const std::string& name, const CatalogTable& table, bool must_read) {
  const Membership membership = read_membership(connection, table, name);
  if (!membership.is_published) {
    throw Error(ErrorKind::usage,
                fmt::format("the publication {} carries {} only as a part of its root", name, table.label()),
                "Give --table either the root or its partitions");
  }
  for (const std::string& column : table.row_key()) {
    if (std::ranges::count(membership.columns, column) > 0) continue;
    throw Error(ErrorKind::usage,
                fmt::format("the publication {} leaves out {}, a key column of {}", name, column, table.label()),
                "Add it to the publication's column list");
  }
  if (must_read) check_readable(connection, table, membership.columns);
}

}  // namespace

bool publication_exists(Connection& connection, const std::string& name) {
  return read_publication(connection, name).rows() > 0;
}

bool is_our_publication(Connection& connection, const std::string& name) {
  const Result found = read_publication(connection, name);
  return found.rows() > 0 && found.text(0, 2) == our_comment;
}

void check_publishable(Connection& connection, const std::string& name, const std::vector<CatalogTable>& tables) {
  check_operations(name, read_publication(connection, name));
  std::vector<const CatalogTable*> missing;
  for (const CatalogTable& table : tables) {
    read_membership(connection, table, name).is_published ? check_published(connection, name, table, false)
                                                          : missing.push_back(&table);
  }
  if (!missing.empty()) publishing_sql(connection, name, missing);
}

bool warn_unless_published(Connection& connection, const std::string& publication, std::string_view schema,
                           std::string_view name) {
  const std::optional<Oid> oid = find_relation(connection, schema, name);
  const std::optional<CatalogTable> table = oid ? read_table(connection, *oid) : std::nullopt;
  if (table && read_membership(connection, *table, publication).is_published) return false;
  log::warn_once(
      fmt::format("{}.{} was dropped, replaced or taken out of the publication {}. Its changes are lost until "
                  "it is published again, which a start of capture sees to",
                  schema, name, publication));
  return true;
}

Oid prepare_publication(Connection& connection, const std::string& name, const std::vector<CatalogTable>& tables,
                        bool must_read) {
  // The caller drops the connection after an error, which rolls this back.
  connection.query("BEGIN READ WRITE");
  const Result found = read_publication(connection, name);
  const bool exists = found.rows() > 0;
  check_operations(name, found);
  std::vector<const CatalogTable*> missing;
  for (const CatalogTable& table : tables) {
    if (!exists || !read_membership(connection, table, name).is_published) missing.push_back(&table);
  }
  if (!missing.empty()) connection.query(publishing_sql(connection, name, missing));
  if (!exists) connection.query(fmt::format("COMMENT ON PUBLICATION {} IS '{}'", quote_name(name), our_comment));
  for (const CatalogTable& table : tables) check_published(connection, name, table, must_read);
  const Oid oid = read_publication(connection, name).oid(0, 0);
  connection.query("COMMIT");
  if (!exists) log::info(fmt::format("created the publication {}", name));
  return oid;
}

}  // namespace detoast::postgres
