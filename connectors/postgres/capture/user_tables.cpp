#include "connectors/postgres/capture/user_tables.h"

#include <algorithm>

#include "connectors/postgres/capture/publication.h"
#include "connectors/postgres/client/table_search.h"

namespace detoast::postgres {
namespace {

// A connector gets the names that its publication gives, whatever its own setting says by now.
bool goes_by_partition(Connection& connection, const CaptureOptions& options) {
  if (!options.follows_connector()) return !options.settings->via_partition_root;
  const Result row = connection.query(
      "SELECT pubviaroot FROM pg_publication WHERE pubname = $1 AND obj_description(oid, 'pg_publication') IS DISTINCT "
      "FROM $2",
      {options.publication, std::string(our_publication_comment)});
  return !(row.rows() > 0 ? row.flag(0, 0) : options.settings->via_partition_root);
}

}  // namespace

// The schema detoast holds a sink's position.
UserTables::UserTables(Connection& connection, const CaptureOptions& options)
    : options_(options), is_by_partition_(goes_by_partition(connection, options)) {
  const Result rows = connection.query(R"(
      SELECT c.oid, nspname, relname, inhparent, relkind = 'r',
             concat(c.xmin, '/', relacl, '/', (SELECT count(*) FROM pg_index WHERE indrelid = c.oid AND indisprimary), '/',
                    (SELECT count(*) FROM pg_publication_rel WHERE prrelid = c.oid), '/', n.xmin),
             EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND (indisprimary OR indisreplident)), relreplident = 'f'
        FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace LEFT JOIN pg_inherits ON inhrelid = c.oid AND relispartition
       WHERE relkind IN ('r', 'p') AND relpersistence <> 't' AND c.oid >= 16384
             AND nspname NOT IN ('information_schema', 'detoast')
       ORDER BY nspname, relname)");
  for (int i = 0; i < rows.rows(); ++i) {
    all_.push_back({rows.oid(i, 0),
                    {rows.string(i, 1), rows.string(i, 2)},
                    rows.oid(i, 3),
                    rows.flag(i, 4),
                    rows.string(i, 5),
                    rows.flag(i, 6),
                    rows.flag(i, 7)});
    if (!rows.is_null(i, 3)) parents_[rows.oid(i, 0)] = rows.oid(i, 3);
  }
  if (options.keeps_copy) find_split_roots();
}

Oid UserTables::root_of(Oid oid) const {
  while (parents_.contains(oid)) oid = parents_.at(oid);
  return oid;
}

// Where only the partitions have keys, rows of different ones can share a key, and a change that goes out under the
// root's name does not say which it is in.
void UserTables::find_split_roots() {
  for (const UserTable& table : all_) {
    if (table.holds_rows && table.parent != Oid{} && table.has_key && !table.has_full_identity)
      split_roots_.insert(root_of(table.oid));
  }
  for (const UserTable& table : all_) {
    if (table.has_key) split_roots_.erase(table.oid);
  }
}

bool UserTables::is_by_partition(const UserTable& table) const {
  return is_by_partition_ || split_roots_.contains(root_of(table.oid));
}

std::vector<Oid> UserTables::select(const std::string& pattern) const {
  std::vector<Oid> oids;
  std::vector<QualifiedName> names;
  for (const UserTable& table : all_) {
    if (table.parent != Oid{} && !is_by_partition(table)) continue;
    oids.push_back(table.oid);
    names.push_back(table.name);
  }
  std::vector<Oid> selected;
  for (const std::size_t i : TablePattern(pattern).select(names, home_schema)) selected.push_back(oids[i]);
  return selected;
}

bool UserTables::is_within(const UserTable& table, const std::set<Oid>& oids) const {
  Oid oid = table.oid;
  while (is_by_partition(table) && !oids.contains(oid) && parents_.contains(oid)) oid = parents_.at(oid);
  return oids.contains(oid);
}

std::vector<const UserTable*> UserTables::choose(const std::vector<Oid>& matched, std::set<std::string>& used) const {
  const std::set<Oid> oids(matched.begin(), matched.end());
  const CaptureSettings& settings = *options_.settings;
  std::vector<const UserTable*> chosen;
  for (const UserTable& table : all_) {
    const auto& [schema, name] = table.name;
    if ((table.holds_rows || !is_by_partition(table)) && is_within(table, oids) && settings.schemas.passes(schema) &&
        settings.tables.passes(schema + '.' + name)) {
      chosen.push_back(&table);
    }
  }
  const std::vector<const UserTable*> before_exclusions = chosen;
  for (const std::string& pattern : options_.excluded_tables) {
    const std::vector<Oid> selected = select(pattern);
    const auto is_excluded = [&, left_out = std::set<Oid>(selected.begin(), selected.end())](const UserTable* table) {
      return is_within(*table, left_out);
    };
    if (std::ranges::any_of(before_exclusions, is_excluded)) used.insert(pattern);
    std::erase_if(chosen, is_excluded);
  }
  return chosen;
}

}  // namespace detoast::postgres
