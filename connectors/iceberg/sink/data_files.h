#pragma once

#include "connectors/iceberg/sink/staged_changes.h"
#include "connectors/iceberg/sink/table_commit.h"

namespace detoast::iceberg {

struct WrittenFiles {
  TableCommit commit;
  std::uint64_t count = 0, size_bytes = 0;
};

/// Writes what a table's committed changes leave of each row. Nothing if it has no such changes.
std::optional<WrittenFiles> write_data_files(const Table& table, const StagedTable& staged, StagedChanges& changes,
                                             const LakeOptions& options);

}  // namespace detoast::iceberg
