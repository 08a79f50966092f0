#include "connectors/postgres/capture/table_names.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "connectors/postgres/capture/preflight.h"
#include "connectors/postgres/capture/publication.h"
#include "connectors/postgres/capture/write_safety.h"
#include "connectors/postgres/client/table_search.h"
#include "processor/base/log.h"

namespace detoast::postgres {
namespace {

bool is_fit_or_warn(Connection& connection, const CatalogTable& table, const CaptureOptions& options,
                    std::optional<Error>& why_not) {
  try {
    check_matched_table(connection, table, options);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::usage) throw;
    why_not = error;
    log::warn_once(fmt::format("{} is left out: {}", table.label(), error.what()));
    return false;
  }
  return true;
}

// A partition that is captured on its own is known by its own name alone. Debezium sends such a column in the clear.
void check_rules_reach(Connection& connection, const CatalogTable& table, const CaptureOptions& options) {
  const ColumnShaping& rules = options.settings->events.columns;
  if (rules.description.empty() || table.attached_xmin.empty()) return;
  const Result parents = connection.query(
      "SELECT nspname || '.' || relname FROM pg_partition_ancestors($1::oid) JOIN pg_class c ON c.oid = relid "
      "JOIN pg_namespace n ON n.oid = relnamespace",
      {to_string(table.oid)});
  for (int i = 0; i < parents.rows(); ++i) {
    for (const std::string& column : table.column_names()) {
      const std::string parent = parents.string(i, 0);
      if (!rules.hides(parent, column, options.follows_connector()) || rules.hides(table.label(), column)) continue;
      const std::string cause =
          fmt::format("{} is masked or left out in {}, but not in its partition {}", column, parent, table.label());
      if (!options.follows_connector())
        throw Error(ErrorKind::usage, cause, fmt::format("Name the partitions in that rule too, as in {}*", parent));
      log::warn_once(cause + "; its values go out in the clear, as they do from Debezium");
    }
  }
}

}  // namespace

Matches match_tables(Connection& connection, const UserTables& tables, const std::string& text) {
  const std::optional<Oid> named = find_named(connection, TablePattern(text));
  const std::vector<Oid> oids = named ? std::vector{*named} : tables.select(text);
  if (oids.empty()) {
    const bool is_pattern = text.find('*') != std::string::npos;
    throw Error(ErrorKind::usage,
                fmt::format("{} {} {} the database {}", is_pattern ? "the pattern" : "the table", text,
                            is_pattern ? "matches no table in" : "does not exist in", connection.database()),
                "Check --table, which takes SCHEMA.TABLE, and the database in --source");
  }
  Matches matches{.is_named = named.has_value()};
  std::vector<Oid> chosen;
  for (const UserTable* table : tables.choose(oids, matches.used_exclusions)) chosen.push_back(table->oid);
  // The caller says what is wrong with a view or the like.
  if (named && std::ranges::count(tables.all(), *named, &UserTable::oid) == 0) chosen = oids;
  for (const Oid oid : chosen) {
    if (std::optional<CatalogTable> table = read_table(connection, oid)) matches.tables.push_back(std::move(*table));
  }
  return matches;
}

Names unused_exclusions(const Names& excluded, const std::set<std::string>& used) {
  Names messages;
  for (const std::string& text : excluded) {
    if (!used.contains(text)) messages.push_back(fmt::format("--exclude-table {} matches none of the tables", text));
  }
  return messages;
}

// A table that is published already comes to no further harm. One that appears during a run must not end it, and
// neither must one that a connector has always gone without.
void check_matched_table(Connection& connection, const CatalogTable& table, const CaptureOptions& options) {
  check_table(table);
  try {
    check_writes_survive(connection, table, options.publication);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::usage || options.keeps_copy || table.leaves.empty() ||
        !read_membership(connection, table, options.publication).is_published) {
      throw;
    }
  }
  if (!options.has_run && !(options.follows_connector() && publication_exists(connection, options.publication))) return;
  check_publishable(connection, options, {table});
  if (options.has_run) check_may_read(connection, options, table);
}

std::vector<CatalogTable> resolve_tables(Connection& connection, const CaptureOptions& options) {
  std::vector<CatalogTable> found;
  std::set<Oid> seen;
  std::optional<Error> why_not;
  std::set<std::string> used_exclusions;
  const UserTables tables(connection, options);
  for (const std::string& text : options.tables) {
    Matches matches = match_tables(connection, tables, text);
    used_exclusions.merge(matches.used_exclusions);
    for (CatalogTable& table : matches.tables) {
      if (matches.is_named) check_table(table);
      check_rules_reach(connection, table, options);
      if (!seen.contains(table.oid) && (matches.is_named || is_fit_or_warn(connection, table, options, why_not))) {
        seen.insert(table.oid);
        found.push_back(std::move(table));
      }
    }
  }
  for (const std::string& message : unused_exclusions(options.excluded_tables, used_exclusions))
    log::warn_once(message);
  if (found.empty() && why_not)
    throw Error(ErrorKind::usage, "every table is left out: " + why_not->cause(), why_not->fix());
  if (found.empty())
    throw Error(ErrorKind::usage, "every table is left out",
                options.follows_connector() ? "Check the connector's table.include.list and schema.include.list"
                                            : "Check --table and --exclude-table");
  return found;
}

}  // namespace detoast::postgres
