#pragma once

#include "connectors/iceberg/catalog/catalog.h"
#include "processor/model/batch.h"

namespace detoast::iceberg {

/// How many commits a pipeline has given each table. By that it notices a table that others have rolled back, restored
/// or replaced.
class WrittenTables {
 public:
  /// Out of the pipeline's stored notes.
  void restore(const Notes& notes);
  /// Why the table's rows may not be the pipeline's; empty if there is no reason.
  std::string doubt_of(const Table& table, bool is_known, Catalog& catalog) const;

  // These add to the notes of the next commit.

  /// From now on there is no doubt of the table as it is.
  void accept(const TableMetadata& table, Notes& notes);
  void count(const std::string& uuid, std::int64_t commits, Notes& notes) { save(uuid, {commits}, notes); }
  void forget(const std::string& uuid, Notes& notes);

 private:
  struct Written {
    std::int64_t commits = 0;
    /// It need not descend from the last of those.
    std::int64_t accepted_snapshot = 0;
  };

  void save(const std::string& uuid, Written written, Notes& notes);

  /// By their UUIDs.
  std::map<std::string, Written> tables_;
};

}  // namespace detoast::iceberg
