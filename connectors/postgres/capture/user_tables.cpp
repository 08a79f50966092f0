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
      "SELECT pubviaroot FROM pg_publication WHERE pubname = $1 AND "
      "starts_with(obj_description(oid, 'pg_publication'), $2) IS NOT TRUE",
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
    const UserTable& table = all_.back();
    by_oid_[table.oid] = by_name_[{table.name.schema, table.name.name}] = all_.size() - 1;
    if (rows.is_null(i, 3)) continue;
    parents_[table.oid] = table.parent;
    partitions_.emplace(table.parent, table.oid);
  }
  if (options.keeps_copy) find_split_roots();
  for (const std::string& pattern : options.choice.excluded) {
    const std::vector<Oid> selected = select(pattern);
    exclusions_.emplace_back(selected.begin(), selected.end());
  }
}

const UserTable* UserTables::find(Oid oid) const { return by_oid_.contains(oid) ? &all_[by_oid_.at(oid)] : nullptr; }

const UserTable* UserTables::find(const QualifiedName& name) const {
  const auto found = by_name_.find({name.schema, name.name});
  return found == by_name_.end() ? nullptr : &all_[found->second];
}

std::optional<Oid> UserTables::find_named(const TablePattern& pattern) const {
  const std::vector<QualifiedName> readings = pattern.readings(home_schema);
  const UserTable* const table = readings.empty() ? nullptr : find(readings.front());
  return table != nullptr ? std::optional(table->oid) : std::nullopt;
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
  std::set<std::size_t> places;
  for (std::vector<Oid> left = matched; !left.empty();) {
    const Oid oid = left.back();
    left.pop_back();
    if (find(oid) == nullptr || !places.insert(by_oid_.at(oid)).second || !is_by_partition(*find(oid))) continue;
    for (auto [at, end] = partitions_.equal_range(oid); at != end; ++at) left.push_back(at->second);
  }
  const TableChoice& choice = options_.choice;
  std::vector<const UserTable*> chosen;
  for (const std::size_t place : places) {
    const UserTable& table = all_[place];
    const auto& [schema, name] = table.name;
    if ((!table.holds_rows && is_by_partition(table)) || !choice.schema_filter.passes(schema) ||
        !choice.table_filter.passes(schema + '.' + name)) {
      continue;
    }
    bool is_excluded = false;
    for (std::size_t i = 0; i < exclusions_.size(); ++i) {
      if (!is_within(table, exclusions_[i])) continue;
      is_excluded = true;
      used.insert(choice.excluded[i]);
    }
    if (!is_excluded) chosen.push_back(&table);
  }
  return chosen;
}

}  // namespace detoast::postgres
