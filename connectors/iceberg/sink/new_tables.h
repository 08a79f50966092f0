#pragma once

#include "connectors/iceberg/sink/lake_options.h"

namespace detoast::iceberg {

/// Without its ids. Throws ErrorKind::usage for a name that a history needs for itself.
Field field_for(const TableSchema& schema, std::size_t column, const LakeOptions& options);
/// Throws ErrorKind::usage if --partition-by does not fit the table.
NewTable new_table_for(const TableSchema& schema, const LakeOptions& options);
/// As --partition-by takes it.
std::string partitioning_text(const PartitionSpec& spec, const Fields& fields);

}  // namespace detoast::iceberg
