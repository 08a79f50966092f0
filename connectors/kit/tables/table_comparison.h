#pragma once

#include <optional>
#include <string>
#include <vector>

#include "connectors/kit/tables/copy_record.h"
#include "connectors/kit/tables/table_options.h"

namespace detoast {

/// For each column of a schema, its name in the sink; absent if the sink does without it.
using SinkNames = std::vector<std::optional<std::string>>;

/// What stands between a sink's table and the rows of a schema.
struct TableComparison {
  /// In the order in which they are to be taken.
  std::vector<SchemaStep> steps;
  /// What the sink is to know of the columns, once it has taken the steps that the options follow.
  Shape shape;
  SinkNames names;
  /// The rows that the sink has will lack values.
  bool needs_rows_again = false;
};

/// It changes nothing. `before` is what the table's events had so far, and is empty if that is not known.
TableComparison compare_table(SinkDatabase& database, const TableDescription& table, const TableSchema& schema,
                              const Shape& before, const UnsentColumns& unsent, const TableOptions& options);

/// For a column that is NOT NULL only in the sink.
SchemaStep step_to_allow_null(SinkDatabase& database, const TableDescription& table, const SinkColumn& column);

}  // namespace detoast
