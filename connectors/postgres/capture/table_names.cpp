#include "connectors/postgres/capture/table_names.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "connectors/kit/left_out_tables.h"
#include "connectors/postgres/capture/preflight.h"
#include "connectors/postgres/capture/publication.h"
#include "connectors/postgres/capture/write_safety.h"
#include "connectors/postgres/client/table_search.h"
#include "processor/base/codes.h"
#include "processor/base/log.h"
#include "processor/base/problems.h"

namespace detoast::postgres {
namespace {

bool is_fit_or_warn(Connection& connection, const PublishedTable& table, const CaptureOptions& options,
                    std::optional<Error>& why_not) {
  try {
    check_matched_table(connection, table, options);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::usage) throw;
    why_not = error;
    report_left_out(table.label(), error);
    return false;
  }
  problems::resolve(codes::table_left_out, table.label());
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
  const TablePattern pattern(text);
  std::optional<Oid> named = tables.find_named(pattern);
  if (!named) named = find_named(connection, pattern);
  const std::vector<Oid> oids = named ? std::vector{*named} : tables.select(text);
  if (oids.empty()) {
    const bool is_pattern = text.find('*') != std::string::npos;
    throw Error(ErrorKind::usage,
                fmt::format("{} {} {} the database {}", is_pattern ? "the pattern" : "the table", text,
                            is_pattern ? "matches no table in" : "does not exist in", connection.database()),
                "Check --table, which takes SCHEMA.TABLE, and the database in --source");
  }
  Matches matches{.is_named = named.has_value()};
  for (const UserTable* table : tables.choose(oids, matches.used_exclusions)) matches.tables.push_back(table->oid);
  // The caller says what is wrong with a view or the like.
  if (named && tables.find(*named) == nullptr) matches.tables = oids;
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
void check_matched_table(Connection& connection, const PublishedTable& table, const CaptureOptions& options) {
  check_table(table);
  try {
    check_writes_survive(connection, table, options.publication);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::usage || options.keeps_copy || table.leaves.empty() ||
        !table.membership.is_published) {
      throw;
    }
  }
  const bool has_publication = !table.membership.evidence.empty();
  if (!options.has_run && !((options.follows_connector() || connection.is_standby()) && has_publication)) return;
  table.membership.is_published ? check_published(options.publication, table)
                                : check_publishable(connection, options, {&table, 1});
  if (options.has_run) check_may_read(connection, options, table);
}

std::vector<PublishedTable> resolve_tables(Connection& connection, const CaptureOptions& options) {
  std::vector<Oid> matched;
  std::set<Oid> named;
  std::set<std::string> used_exclusions;
  const UserTables tables(connection, options);
  for (const std::string& text : options.choice.tables) {
    Matches matches = match_tables(connection, tables, text);
    used_exclusions.merge(matches.used_exclusions);
    matched.insert(matched.end(), matches.tables.begin(), matches.tables.end());
    if (matches.is_named) named.insert(matches.tables.begin(), matches.tables.end());
  }
  std::vector<PublishedTable> found;
  std::optional<Error> why_not;
  for (PublishedTable& table : read_published_tables(connection, matched, options.publication)) {
    if (named.contains(table.oid)) check_table(table);
    check_rules_reach(connection, table, options);
    if (named.contains(table.oid) || is_fit_or_warn(connection, table, options, why_not))
      found.push_back(std::move(table));
  }
  for (const std::string& message : unused_exclusions(options.choice.excluded, used_exclusions))
    log::warn_once(message);
  if (found.empty())
    throw no_table_error(why_not, options.follows_connector() ? "table.include.list and schema.include.list" : nullptr);
  return found;
}

}  // namespace detoast::postgres
