#pragma once

#include <limits>
#include <memory>

#include "connectors/kit/tables/table_comparison.h"

namespace detoast {

/// A sink's table, ready for the events of one schema.
struct OpenTable {
  /// Throws ErrorKind::usage unless the table can find the rows by the schema's key.
  OpenTable(SinkDatabase& database, std::shared_ptr<const TableDescription> description, const TableSchema& schema,
            const SinkNames& names);

  std::unique_ptr<SinkTable> table;
  /// For each column of its layout, the index of the events' cell.
  std::vector<std::size_t> cells;
  /// Those of its columns that are NOT NULL in the sink.
  std::vector<std::size_t> required;
  /// What may explain a refusal.
  std::vector<SchemaStep> unfollowed;
  /// It serves events up to this moment, after which their shape would mean a new change.
  std::uint64_t last_moment = std::numeric_limits<std::uint64_t>::max();
};

}  // namespace detoast
