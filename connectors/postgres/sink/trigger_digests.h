#pragma once

#include <map>
#include <set>

#include "connectors/postgres/sink/table_lists.h"

namespace detoast::postgres {

/// For each of the sink's tables, a number that changes with its triggers, rules and foreign keys.
class TriggerDigests {
 public:
  /// Reads them as they are now.
  TriggerDigests(Connection& sink, const TableLists& tables);

  /// SQL that is true for as long as those of all tables, or of these, are unchanged.
  std::string unchanged_sql() const;
  std::string unchanged_sql(const std::set<Oid>& tables) const;

 private:
  struct Digest {
    /// The table and its partitions, with commas.
    std::string relations;
    std::int64_t number;
  };

  std::map<Oid, Digest> digests_;
};

}  // namespace detoast::postgres
