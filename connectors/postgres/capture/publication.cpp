#include "connectors/postgres/capture/publication.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "connectors/postgres/capture/preflight.h"
#include "connectors/postgres/capture/write_safety.h"
#include "processor/base/joined.h"
#include "processor/base/log.h"

namespace detoast::postgres {
namespace {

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
std::string publishing_sql(Connection& connection, const CaptureOptions& options,
                           const std::vector<const CatalogTable*>& tables) {
  using Autocreate = CaptureSettings::Autocreate;
  const std::string& name = options.publication;
  const Autocreate autocreate = options.settings->autocreate;
  const bool exists = publication_exists(connection, name);
  Names oids;
  for (const CatalogTable* table : tables) {
    check_writes_survive(connection, *table, name);
    oids.push_back(to_string(table->oid));
  }
  const std::string list = joined(tables, ", ", &CatalogTable::from_sql);
  const std::string quoted = quote_name(name);
  std::string sql =
      exists ? fmt::format("ALTER PUBLICATION {} ADD TABLE {}", quoted, list)
             : fmt::format("CREATE PUBLICATION {} FOR TABLE {} WITH (publish_via_partition_root = true)", quoted, list);
  if (!exists && autocreate == Autocreate::disabled) {
    throw Error(ErrorKind::usage,
                fmt::format("the publication {} does not exist, and publication.autocreate.mode is disabled", name),
                "Run " + sql);
  }
  if (exists && autocreate != Autocreate::filtered && !is_our_publication(connection, name)) {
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

void check_published(Connection& connection, const std::string& name, const CatalogTable& table) {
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
                table.column(column)->is_generated ? "It is a generated column. Give the table a key without one"
                                                   : "Add it to the publication's column list");
  }
}

void warn_of_later_partitions(const CatalogTable& table) {
  if (table.holds_rows() || (!table.primary_key.empty() && !table.has_deferrable_key)) return;
  log::warn_once(fmt::format(
      "new partitions of {} inherit no replica identity, and Postgres refuses UPDATEs and DELETEs of a published table "
      "without one. Give each its own as it is made, or give {} a primary key",
      table.label(), table.label()));
}

// Publishing locks out no reader or writer, but it does a migration, and they all queue behind that. So no table stays
// locked while another is waited for, and the wait ends long before a deadlock could make a victim of the migration.
// Returns false, with the transaction failed, if a table is busy.
bool try_to_publish(Connection& connection, const std::string& sql) {
  try {
    connection.query(fmt::format("SET LOCAL lock_timeout = '100ms'; {}; SET LOCAL lock_timeout = 0", sql));
    return true;
  } catch (const ServerError& error) {
    if (!error.is("55P03")) throw;
    return false;
  }
}

// Only a long wait makes autovacuum give way.
void wait_for_each(Connection& connection, const std::vector<const CatalogTable*>& tables) {
  log::info("waiting to publish a table that a migration, an index build or a vacuum has locked");
  for (const CatalogTable* table : tables) {
    connection.query(
        fmt::format("BEGIN READ WRITE; LOCK TABLE ONLY {} IN SHARE UPDATE EXCLUSIVE MODE; ROLLBACK", table->sql()));
  }
}

}  // namespace

bool publication_exists(Connection& connection, const std::string& name) {
  return read_publication(connection, name).rows() > 0;
}

bool is_our_publication(Connection& connection, const std::string& name) {
  const Result found = read_publication(connection, name);
  return found.rows() > 0 && found.text(0, 2) == our_publication_comment;
}

void check_may_read(Connection& connection, const CaptureOptions& options, const CatalogTable& table) {
  if (!options.reads_tables) return;
  Names columns = read_membership(connection, table, options.publication).columns;
  std::erase_if(columns, [&](const std::string& column) { return !options.reads_column(table, column); });
  check_readable(connection, table, columns);
}

void check_publishable(Connection& connection, const CaptureOptions& options, const std::vector<CatalogTable>& tables) {
  const std::string& name = options.publication;
  check_operations(name, read_publication(connection, name));
  std::vector<const CatalogTable*> missing;
  for (const CatalogTable& table : tables) {
    read_membership(connection, table, name).is_published ? check_published(connection, name, table)
                                                          : missing.push_back(&table);
  }
  if (!missing.empty()) publishing_sql(connection, options, missing);
}

bool warn_unless_published(Connection& connection, const std::string& publication, std::string_view schema,
                           std::string_view name) {
  const std::optional<Oid> oid = find_relation(connection, schema, name);
  const std::optional<CatalogTable> table = oid ? read_table(connection, *oid) : std::nullopt;
  if (table && read_membership(connection, *table, publication).is_published) {
    warn_if_writes_fail(connection, *table, publication);
    return false;
  }
  log::warn_once(
      fmt::format("{}.{} was dropped, replaced or taken out of the publication {}. Its changes are lost until "
                  "it is published again, which a start of capture sees to",
                  schema, name, publication));
  return true;
}

void warn_of_failing_writes(Connection& connection, const std::string& name, const std::vector<CatalogTable>& tables) {
  std::set<Oid> captured;
  for (const CatalogTable& table : tables) {
    captured.insert(table.oid);
    warn_if_writes_fail(connection, table, name);
  }
  if (!is_our_publication(connection, name)) return;
  const Result listed = connection.query(
      "SELECT prrelid FROM pg_publication_rel r JOIN pg_publication p ON p.oid = prpubid WHERE pubname = $1", {name});
  for (int i = 0; i < listed.rows(); ++i) {
    if (captured.contains(listed.oid(i, 0))) continue;
    if (const std::optional<CatalogTable> table = read_table(connection, listed.oid(i, 0)))
      warn_if_writes_fail(connection, *table, name);
  }
}

Oid prepare_publication(Connection& connection, const CaptureOptions& options,
                        const std::vector<CatalogTable>& tables) {
  const std::string& name = options.publication;
  bool exists = false;
  std::vector<const CatalogTable*> missing;
  for (;; missing.clear()) {
    // The caller drops the connection after an error, which rolls this back.
    connection.query("BEGIN READ WRITE");
    const Result found = read_publication(connection, name);
    exists = found.rows() > 0;
    check_operations(name, found);
    for (const CatalogTable& table : tables) {
      if (!exists || !read_membership(connection, table, name).is_published) missing.push_back(&table);
    }
    if (missing.empty() || try_to_publish(connection, publishing_sql(connection, options, missing))) break;
    connection.query("ROLLBACK");
    wait_for_each(connection, missing);
  }
  if (!exists)
    connection.query(fmt::format("COMMENT ON PUBLICATION {} IS '{}'", quote_name(name), our_publication_comment));
  for (const CatalogTable& table : tables) {
    check_published(connection, name, table);
    check_may_read(connection, options, table);
  }
  const Oid oid = read_publication(connection, name).oid(0, 0);
  connection.query("COMMIT");
  if (!exists) log::info(fmt::format("created the publication {}", name));
  for (const CatalogTable* table : missing) warn_of_later_partitions(*table);
  return oid;
}

}  // namespace detoast::postgres
