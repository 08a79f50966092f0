#pragma once

#include <chrono>

#include "connectors/iceberg/table/file_writer.h"
#include "connectors/kit/options/arguments.h"
#include "processor/model/column_rules.h"
#include "processor/model/table_schema.h"

namespace detoast::iceberg {

inline constexpr Option property_option{"iceberg-property", "NAME=VALUE",
                                        "a setting of Iceberg's catalog or of S3, such as warehouse or token", nullptr,
                                        Option::Count::repeated};
inline constexpr Option file_size_option{"file-size", "SIZE", "where an Iceberg data file ends; 256MiB by default"};

/// Those of the sink, besides `property_option`.
std::vector<Option> lake_options();

/// A value of --partition-by.
struct PartitionRule {
  struct Part {
    Transform transform;
    std::string column;
  };

  explicit PartitionRule(const std::string& text);

  /// Without one, it is for each table that has its columns.
  std::optional<TablePattern> table;
  std::vector<Part> parts;
};

struct LakeOptions {
  /// It takes any command's arguments, and uses those that it has.
  explicit LakeOptions(const Arguments& arguments);

  /// Null if the table is not to be partitioned.
  const PartitionRule* partitioning_of(const TableSchema& schema) const;
  bool is_string_column(const TableSchema& schema, std::size_t column) const;

  std::string url;
  Properties properties;
  QualifiedName progress_table{"detoast", "progress"};
  bool keeps_history = false;
  std::chrono::milliseconds commit_every = std::chrono::minutes(1);
  std::vector<PartitionRule> partition_rules;
  ColumnRules string_columns;
  FileLimits limits{.size_bytes = std::int64_t{256} << 20U};
  /// For the index and the rows that wait for a commit. Empty for a command that has no state.
  std::filesystem::path folder;
  /// Shares of --memory.
  std::size_t index_bytes = std::size_t{32} << 20U, sorting_bytes = std::size_t{16} << 20U;
};

/// Splits NAMESPACE.TABLE at its last dot. Throws ErrorKind::usage, which names the option, if it has none.
QualifiedName table_named(const std::string& text, std::string_view option);

}  // namespace detoast::iceberg
