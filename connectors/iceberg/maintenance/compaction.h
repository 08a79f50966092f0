#pragma once

#include "connectors/iceberg/table/file_writer.h"

namespace detoast::iceberg {

struct Compacted {
  /// The files that it has replaced, and those that have taken their place.
  std::size_t data_files = 0, delete_files = 0, new_files = 0;
};

/// Rewrites the data files that have deleted rows, and those below half the size limit where a partition has several. A
/// pipeline may write to the table meanwhile.
Compacted compact_table(Catalog& catalog, const QualifiedName& name, const FileLimits& limits);

}  // namespace detoast::iceberg
