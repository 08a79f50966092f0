#include "connectors/postgres/capture/write_safety.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "processor/base/log.h"

namespace detoast::postgres {
namespace {

/// Why a published relation refuses updates.
struct Fault {
  /// Such as "public.t has no replica identity".
  std::string cause;
  std::string fix;
};

/// The first generated column that a replica identity of these columns may hold only if it is published. No columns
/// stand for FULL. Partitions have the generated columns of their root.
const CatalogColumn* find_unpublished(const CatalogTable& table, const Names& identity, bool publishes_stored) {
  if (table.server_version < 180000) return nullptr;
  const CatalogColumn* found = nullptr;
  for (const CatalogColumn& column : table.columns) {
    if (!column.is_generated || (!identity.empty() && std::ranges::count(identity, column.name) == 0)) continue;
    if (column.is_virtual) return &column;
    if (!publishes_stored && found == nullptr) found = &column;
  }
  return found;
}

std::string identity_fix(const CatalogTable& table, const CatalogRelation& relation) {
  const bool is_key_usable = !relation.primary_key.empty() && !relation.has_deferrable_key;
  if (is_key_usable && find_unpublished(table, relation.primary_key, false) == nullptr)
    return fmt::format("Run ALTER TABLE {} REPLICA IDENTITY DEFAULT", relation.sql());
  if (find_unpublished(table, {}, false) != nullptr) {
    return "Make its replica identity a primary key or unique index that is not deferrable and has no generated column";
  }
  return fmt::format("Give it a primary key that is not deferrable, or run ALTER TABLE {} REPLICA IDENTITY FULL",
                     relation.sql());
}

std::optional<Fault> find_missing_identity(const CatalogTable& table) {
  const auto leaf = std::ranges::find(table.leaves, false, &CatalogRelation::has_identity);
  if (leaf == table.leaves.end()) return std::nullopt;
  return Fault{leaf->label() + " has no replica identity", identity_fix(table, *leaf)};
}

std::optional<Fault> find_generated(const CatalogTable& table, const CatalogRelation& relation, const Names& identity,
                                    bool publishes_stored) {
  const CatalogColumn* column = find_unpublished(table, identity, publishes_stored);
  if (column == nullptr) return std::nullopt;
  return Fault{fmt::format("the replica identity of {} holds the {} generated column {}", relation.label(),
                           column->is_virtual ? "virtual" : "unpublished", column->name),
               identity_fix(table, relation) +
                   (column->is_virtual ? ""
                                       : ", or use a publication WITH (publish_generated_columns = stored), which "
                                         "adds such columns to the events")};
}

std::optional<Fault> find_generated(const CatalogTable& table, bool publishes_stored) {
  for (const CatalogRelation& leaf : table.leaves) {
    if (!leaf.has_identity()) continue;
    if (std::optional<Fault> fault = find_generated(table, leaf, leaf.identity_key, publishes_stored)) return fault;
  }
  return std::nullopt;
}

bool publishes_stored_columns(Connection& connection, const std::string& publication) {
  return connection.query("SELECT FROM pg_publication WHERE pubname = $1 AND pubgencols = 's'", {publication}).rows() >
         0;
}

std::optional<Fault> find_generated_once_published(const CatalogTable& table, bool publishes_stored) {
  if (!table.leaves.empty()) return find_generated(table, publishes_stored);
  return find_generated(table, table, table.primary_key, publishes_stored);
}

[[noreturn]] void refuse_table(const Fault& fault) {
  throw Error(ErrorKind::usage, fault.cause + ", so publishing it would make its UPDATEs and DELETEs fail", fault.fix);
}

}  // namespace

void check_identity(const CatalogTable& table) {
  if (const std::optional<Fault> fault = find_missing_identity(table)) refuse_table(*fault);
  // Partitions made later inherit a primary key, and nothing else.
  if (table.leaves.empty() && (table.primary_key.empty() || table.has_deferrable_key))
    refuse_table({table.label() + " has no replica identity", "Give it a primary key that is not deferrable"});
}

void check_writes_survive(Connection& connection, const PublishedTable& table, const std::string& publication) {
  check_identity(table);
  if (!find_generated_once_published(table, false)) return;
  // A table with no partition counts as published in any publication.
  if (!table.leaves.empty() && table.membership.is_published) return;
  if (const auto fault = find_generated_once_published(table, publishes_stored_columns(connection, publication)))
    refuse_table(*fault);
}

void check_writes_work(const PublishedTable& table, const std::string& publication) {
  std::optional<Fault> fault = find_missing_identity(table);
  if (!fault && !find_generated(table, false)) return;
  const Membership& membership = table.membership;
  if (!membership.is_published) return;
  // A column list publishes the generated columns that it names.
  PublishedTable unpublished = table;
  std::erase_if(unpublished.columns,
                [&](const CatalogColumn& column) { return std::ranges::count(membership.columns, column.name) > 0; });
  if (!fault) fault = find_generated(unpublished, false);
  if (!fault) return;
  throw Error(ErrorKind::usage,
              fmt::format("Postgres refuses the application's UPDATEs and DELETEs, since {} and the publication {} "
                          "has that table",
                          fault->cause, publication),
              fmt::format("{}. Or stop capturing {}, and take it out of the publication", fault->fix, table.label()));
}

void warn_if_writes_fail(const PublishedTable& table, const std::string& publication) {
  try {
    check_writes_work(table, publication);
  } catch (const Error& error) {
    log::warn_once(error.what(), {error.code(), table.label()});
  }
}

std::string explain_unsafe_full_identity(Connection& connection, const CatalogTable& table) {
  if (const CatalogColumn* column = find_unpublished(table, {}, false)) {
    if (column->is_virtual)
      return fmt::format("no publication can carry its virtual generated column {}", column->name);
    if (!connection.query("SELECT bool_and(pubgencols = 's') FROM pg_publication").flag(0, 0)) {
      return fmt::format("its generated column {} is published only WITH (publish_generated_columns = stored)",
                         column->name);
    }
  }
  if (table.server_version < 150000) return {};
  Names leaves;
  for (const CatalogRelation& leaf : table.leaves) leaves.push_back(to_string(leaf.oid));
  const Result lists = connection.query(R"(
      SELECT pubname FROM pg_publication p JOIN pg_publication_rel r ON r.prpubid = p.oid
       WHERE prattrs IS NOT NULL AND (pubupdate OR pubdelete) AND prrelid IN (
               SELECT leaf FROM unnest($1::oid[]) leaf
               UNION ALL SELECT relid FROM unnest($1::oid[]) leaf, pg_partition_ancestors(leaf)))",
                                        {array_literal(leaves)});
  return lists.rows() == 0 ? "" : fmt::format("the publication {} has a column list for it", lists.text(0, 0));
}

}  // namespace detoast::postgres
