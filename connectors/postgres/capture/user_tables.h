#pragma once

#include <map>
#include <set>
#include <vector>

#include "connectors/postgres/capture/options.h"
#include "processor/model/table_pattern.h"

namespace detoast::postgres {

struct UserTable {
  Oid oid{};
  QualifiedName name;
  /// Zero unless it is a partition.
  Oid parent{};
  bool holds_rows = true;
  /// Changes with most of what decides whether it can be captured.
  std::string fitness;
  bool has_key = false;
  bool has_full_identity = false;
};

/// The database's own tables and partitions, from one query, and those of them that the options choose.
class UserTables {
 public:
  /// The options must outlive this.
  UserTables(Connection& connection, const CaptureOptions& options);

  const std::vector<UserTable>& all() const { return all_; }

  /// Null if it is none of them.
  const UserTable* find(Oid oid) const;
  const UserTable* find(const QualifiedName& name) const;
  /// The one that has the first of the pattern's readings as its name.
  std::optional<Oid> find_named(const TablePattern& pattern) const;

  /// Those that a pattern matches. Partitions are among them only if they go out by themselves.
  std::vector<Oid> select(const std::string& pattern) const;
  /// The tables that go out for these: partitions in place of their root if that is so, less those that are excluded.
  /// The exclusions that apply are added to `used`.
  std::vector<const UserTable*> choose(const std::vector<Oid>& matched, std::set<std::string>& used) const;

 private:
  bool is_within(const UserTable& table, const std::set<Oid>& oids) const;
  Oid root_of(Oid oid) const;
  bool is_by_partition(const UserTable& table) const;
  void find_split_roots();

  const CaptureOptions& options_;
  std::vector<UserTable> all_;
  /// Indexes into that.
  std::map<Oid, std::size_t> by_oid_;
  std::map<std::pair<std::string, std::string>, std::size_t> by_name_;
  /// For each pattern of the exclusions, the tables that it matches.
  std::vector<std::set<Oid>> exclusions_;
  std::map<Oid, Oid> parents_;
  std::multimap<Oid, Oid> partitions_;
  /// Partitions go out under their own names, and not with their root.
  bool is_by_partition_;
  /// The roots for which that is so anyway.
  std::set<Oid> split_roots_;
};

}  // namespace detoast::postgres
