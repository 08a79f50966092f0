#include "connectors/postgres/capture/publication.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <sstream>
#include <utility>

#include "connectors/postgres/capture/preflight.h"
#include "connectors/postgres/capture/write_safety.h"
#include "processor/base/codes.h"
#include "processor/base/joined.h"
#include "processor/base/log.h"
#include "processor/base/problems.h"

namespace detoast::postgres {
namespace {

using TablePointers = std::vector<const PublishedTable*>;

constexpr std::string_view slots_heading = ", for the slots";

Result read_publication(Connection& connection, const std::string& name) {
  return connection.query(R"(
      SELECT oid, pubinsert AND pubupdate AND pubdelete, obj_description(oid, 'pg_publication'),
             pg_has_role(pubowner, 'USAGE'), pubinsert
        FROM pg_publication WHERE pubname = $1)",
                          {name});
}

void check_operations(const CaptureOptions& options, const Result& found) {
  const std::string& name = options.publication;
  if (found.rows() == 0 || found.flag(0, options.settings->has_only_outboxes() ? 4 : 1)) return;
  throw Error(
      ErrorKind::usage,
      fmt::format("the publication {} leaves out inserts, updates or deletes, so stored values would go stale", name),
      fmt::format("Run ALTER PUBLICATION {} SET (publish = 'insert, update, delete, truncate')", quote_name(name)));
}

/// The statement that adds the tables. Throws if we may not run it.
std::string publishing_sql(Connection& connection, const CaptureOptions& options, const TablePointers& tables) {
  using Autocreate = CaptureSettings::Autocreate;
  const std::string& name = options.publication;
  const Autocreate autocreate = options.settings->autocreate;
  const bool exists = publication_exists(connection, name);
  Names oids;
  for (const PublishedTable* table : tables) {
    check_writes_survive(connection, *table, name);
    oids.push_back(to_string(table->oid));
  }
  const std::string list = joined(tables, ", ", &CatalogTable::from_sql);
  const std::string quoted = quote_name(name);
  std::string sql =
      exists ? fmt::format("ALTER PUBLICATION {} ADD TABLE {}", quoted, list)
             : fmt::format("CREATE PUBLICATION {} FOR TABLE {} WITH (publish_via_partition_root = true)", quoted, list);
  if (connection.is_standby()) {
    throw Error(
        ErrorKind::usage,
        fmt::format("the publication {} does not carry {}, and the source is a standby", name, tables.front()->label()),
        "On the primary, run " + sql);
  }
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
void wait_for_each(Connection& connection, const TablePointers& tables) {
  log::info("waiting to publish a table that a migration, an index build or a vacuum has locked");
  for (const PublishedTable* table : tables) {
    connection.query(
        fmt::format("BEGIN READ WRITE; LOCK TABLE ONLY {} IN SHARE UPDATE EXCLUSIVE MODE; ROLLBACK", table->sql()));
  }
}

// Pipelines that share a publication can start at the same moment. The turn ends with the transaction.
void take_turn(Connection& connection, const std::string& name, std::span<PublishedTable> tables) {
  connection.query("SELECT pg_advisory_xact_lock(hashtextextended('detoast publication ' || $1, 0))", {name});
  if (std::ranges::any_of(tables, [](const PublishedTable& table) { return !table.membership.is_published; }))
    read_memberships(connection, tables, name);
}

// By this a teardown can tell that another slot has no need of the publication.
void note_slot(Connection& connection, const CaptureOptions& options, bool is_new) {
  const Result found = read_publication(connection, options.publication);
  const std::string_view comment = is_new ? our_publication_comment : found.text(0, 2);
  Names slots = slots_in_comment(comment);
  if (!comment.starts_with(our_publication_comment) || !found.flag(0, 3) || std::ranges::count(slots, options.slot) > 0)
    return;
  slots.push_back(options.slot);
  connection.query(fmt::format("COMMENT ON PUBLICATION {} IS '{}{} {}'", quote_name(options.publication),
                               our_publication_comment, slots_heading, joined(slots, " ")));
}

}  // namespace

bool publication_exists(Connection& connection, const std::string& name) {
  return read_publication(connection, name).rows() > 0;
}

bool is_our_publication(Connection& connection, const std::string& name) {
  const Result found = read_publication(connection, name);
  return found.rows() > 0 && found.text(0, 2).starts_with(our_publication_comment);
}

Names slots_in_comment(std::string_view comment) {
  const std::string start = std::string(our_publication_comment).append(slots_heading);
  if (!comment.starts_with(start)) return {};
  std::istringstream words(std::string(comment.substr(start.size())));
  Names slots;
  for (std::string word; words >> word;) {
    if (word.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string::npos) slots.push_back(word);
  }
  return slots;
}

void check_may_read(const Connection& connection, const CaptureOptions& options, const PublishedTable& table) {
  if (!options.reads_tables) return;
  Names columns = table.membership.columns;
  std::erase_if(columns, [&](const std::string& column) { return !options.reads_column(table, column); });
  check_readable(connection, table, columns);
}

void check_published(const std::string& publication, const PublishedTable& table) {
  const Membership& membership = table.membership;
  if (!membership.is_published) {
    throw Error(ErrorKind::usage,
                fmt::format("the publication {} carries {} only as a part of its root", publication, table.label()),
                "Give --table either the root or its partitions");
  }
  for (const std::string& column : table.row_key()) {
    if (std::ranges::count(membership.columns, column) > 0) continue;
    throw Error(ErrorKind::usage,
                fmt::format("the publication {} leaves out {}, a key column of {}", publication, column, table.label()),
                table.column(column)->is_generated ? "It is a generated column. Give the table a key without one"
                                                   : "Add it to the publication's column list");
  }
}

void check_publishable(Connection& connection, const CaptureOptions& options, std::span<const PublishedTable> tables) {
  const std::string& name = options.publication;
  check_operations(options, read_publication(connection, name));
  TablePointers missing;
  for (const PublishedTable& table : tables)
    table.membership.is_published ? check_published(name, table) : missing.push_back(&table);
  if (!missing.empty()) publishing_sql(connection, options, missing);
}

void report_unpublished(const std::string& publication, const std::string& table_label) {
  problems::report(
      codes::not_published, table_label,
      fmt::format("{} was dropped, replaced or taken out of the publication {}. Its changes are lost until "
                  "it is published again, which a start of capture sees to",
                  table_label, publication));
}

// Whoever published it again may have been a person or another pipeline. A table sink has evidence of its own.
bool check_listing(CapturedTable& table, const PublishedTable& found, const std::string& publication) {
  const std::string before = std::exchange(table.note.listing, listing_of(found, found.membership));
  if (before.empty() || before == table.note.listing || table.copy) return false;
  const std::string& label = table.identity.label;
  const bool is_replaced = !before.starts_with(to_string(found.oid) + ' ');
  problems::resolve(codes::not_published, label);
  problems::report(
      codes::values_may_differ, label,
      fmt::format("{} {}. If it was out of the publication {} for a while, the sink lacks its changes of "
                  "that time. Unless a backfill of it follows, run detoast backfill to send its rows again",
                  label, is_replaced ? "is another table than before" : "was published anew", publication));
  return is_replaced;
}

void watch_publication(Connection& connection, const std::string& publication, std::span<CapturedTable* const> tables) {
  std::vector<QualifiedName> names;
  std::map<std::string_view, CapturedTable*> unseen;
  for (CapturedTable* table : tables) {
    names.push_back({table->identity.schema, table->identity.name});
    unseen[table->identity.label] = table;
  }
  for (const PublishedTable& found :
       read_published_tables(connection, find_relations(connection, names), publication)) {
    warn_if_writes_fail(found, publication);
    if (!found.membership.is_published) continue;
    if (const auto seen = unseen.extract(found.label())) check_listing(*seen.mapped(), found, publication);
  }
  for (const auto& [label, table] : unseen) report_unpublished(publication, table->identity.label);
}

void warn_of_failing_writes(Connection& connection, const std::string& name, std::span<const PublishedTable> tables) {
  for (const PublishedTable& table : tables) warn_if_writes_fail(table, name);
  if (!is_our_publication(connection, name)) return;
  const Result rows = connection.query(R"(
      SELECT prrelid FROM pg_publication_rel r JOIN pg_publication p ON p.oid = prpubid WHERE pubname = $1
      EXCEPT SELECT unnest($2::oid[]))",
                                       {name, oid_list(oids_of(tables))});
  std::vector<Oid> others(static_cast<std::size_t>(rows.rows()));
  for (int i = 0; i < rows.rows(); ++i) others[static_cast<std::size_t>(i)] = rows.oid(i, 0);
  for (const PublishedTable& table : read_published_tables(connection, others, name)) warn_if_writes_fail(table, name);
}

Oid prepare_publication(Connection& connection, const CaptureOptions& options, std::span<PublishedTable> tables) {
  const std::string& name = options.publication;
  bool exists = false;
  TablePointers missing;
  for (;; missing.clear()) {
    // The caller drops the connection after an error, which rolls this back.
    connection.query("BEGIN");
    if (!connection.is_standby()) take_turn(connection, name, tables);
    const Result found = read_publication(connection, name);
    exists = found.rows() > 0;
    check_operations(options, found);
    for (const PublishedTable& table : tables) {
      if (!exists || !table.membership.is_published) missing.push_back(&table);
    }
    if (missing.empty() || try_to_publish(connection, publishing_sql(connection, options, missing))) break;
    connection.query("ROLLBACK");
    wait_for_each(connection, missing);
  }
  if (!connection.is_standby()) note_slot(connection, options, !exists);
  if (!missing.empty()) read_memberships(connection, tables, name);
  for (const PublishedTable& table : tables) {
    check_published(name, table);
    check_may_read(connection, options, table);
  }
  const Oid oid = read_publication(connection, name).oid(0, 0);
  connection.query("COMMIT");
  if (!exists) log::info(fmt::format("created the publication {}", name));
  for (const PublishedTable* table : missing) warn_of_later_partitions(*table);
  return oid;
}

}  // namespace detoast::postgres
