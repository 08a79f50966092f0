#include "connectors/postgres/capture/table_names.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "connectors/postgres/capture/preflight.h"
#include "connectors/postgres/capture/write_safety.h"
#include "connectors/postgres/client/table_search.h"
#include "processor/base/log.h"

namespace detoast::postgres {
namespace {

struct UserTables {
  UserTables() = default;
  // A partition goes out with its root. The schema detoast holds a sink's position.
  explicit UserTables(Connection& connection) {
    const Result rows = connection.query(R"(
        SELECT c.oid, nspname, relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
         WHERE relkind IN ('r', 'p') AND NOT relispartition AND relpersistence <> 't' AND c.oid >= 16384
               AND nspname NOT IN ('information_schema', 'detoast')
         ORDER BY nspname, relname)");
    for (int i = 0; i < rows.rows(); ++i) {
      oids.push_back(rows.oid(i, 0));
      names.push_back({rows.string(i, 1), rows.string(i, 2)});
    }
  }

  std::vector<Oid> select(const std::string& pattern) const {
    std::vector<Oid> selected;
    for (const std::size_t i : TablePattern(pattern).select(names, home_schema)) selected.push_back(oids[i]);
    return selected;
  }

  std::vector<Oid> oids;
  std::vector<QualifiedName> names;
};

bool is_fit_or_warn(Connection& connection, const CatalogTable& table, const std::string& publication,
                    std::optional<Error>& why_not) {
  try {
    check_table(table);
    check_writes_survive(connection, table, publication);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::usage) throw;
    why_not = error;
    log::warn_once(fmt::format("{} is left out: {}", table.label(), error.what()));
    return false;
  }
  return true;
}

}  // namespace

Matches match_tables(Connection& connection, const std::string& text, const Names& excluded) {
  const std::optional<Oid> named = find_named(connection, TablePattern(text));
  const UserTables all = named && excluded.empty() ? UserTables() : UserTables(connection);
  const std::vector<Oid> oids = named ? std::vector{*named} : all.select(text);
  if (oids.empty()) {
    const bool is_pattern = text.find('*') != std::string::npos;
    throw Error(ErrorKind::usage,
                fmt::format("{} {} {} the database {}", is_pattern ? "the pattern" : "the table", text,
                            is_pattern ? "matches no table in" : "does not exist in", connection.database()),
                "Check --table, which takes SCHEMA.TABLE, and the database in --source");
  }
  Matches matches{.is_named = named.has_value()};
  for (const Oid oid : oids) {
    if (std::optional<CatalogTable> table = read_table(connection, oid)) matches.tables.push_back(std::move(*table));
  }
  const std::vector<CatalogTable> matched = excluded.empty() ? std::vector<CatalogTable>() : matches.tables;
  for (const std::string& other : excluded) {
    const std::vector<Oid> left_out = all.select(other);
    const auto is_excluded = [&](const CatalogTable& table) { return std::ranges::count(left_out, table.oid) > 0; };
    if (std::ranges::any_of(matched, is_excluded)) matches.used_exclusions.insert(other);
    std::erase_if(matches.tables, is_excluded);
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

std::vector<CatalogTable> resolve_tables(Connection& connection, const CaptureOptions& options) {
  std::vector<CatalogTable> found;
  std::set<Oid> seen;
  std::optional<Error> why_not;
  std::set<std::string> used_exclusions;
  for (const std::string& text : options.tables) {
    Matches matches = match_tables(connection, text, options.excluded_tables);
    used_exclusions.merge(matches.used_exclusions);
    for (CatalogTable& table : matches.tables) {
      if (matches.is_named) check_table(table);
      if (!seen.contains(table.oid) &&
          (matches.is_named || is_fit_or_warn(connection, table, options.publication, why_not))) {
        seen.insert(table.oid);
        found.push_back(std::move(table));
      }
    }
  }
  for (const std::string& message : unused_exclusions(options.excluded_tables, used_exclusions))
    log::warn_once(message);
  if (found.empty() && why_not)
    throw Error(ErrorKind::usage, "every table is left out: " + why_not->cause(), why_not->fix());
  if (found.empty()) throw Error(ErrorKind::usage, "every table is left out", "Check --table and --exclude-table");
  return found;
}

}  // namespace detoast::postgres
