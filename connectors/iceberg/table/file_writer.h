#pragma once

#include "connectors/iceberg/catalog/catalog.h"
#include "connectors/iceberg/format/manifests.h"

namespace detoast::iceberg {

struct FileLimits {
  std::int64_t rows = INT64_MAX, size_bytes = INT64_MAX;
  /// As FileSystem::create_parquet() takes it.
  std::size_t group_bytes = std::size_t{8} << 20U;
};

/// Writes rows to a table's new files. It starts another for each partition, and when one has reached a limit.
class FileWriter {
 public:
  /// The table must outlive it.
  FileWriter(const Table& table, Fields fields, Content content, FileLimits limits)
      : table_(table), fields_(std::move(fields)), content_(content), limits_(limits) {}

  /// The rows of one partition must come together.
  void add(int spec_id, const Partition& partition, Row row);
  std::vector<ContentFile> finish();

 private:
  struct Column {
    std::int64_t nulls = 0, nans = 0;
    /// They are cut short, though not as far as a bound is.
    std::optional<std::string> lowest, highest;
  };

  void measure(std::size_t index, const Stored& value);
  void close();

  const Table& table_;
  Fields fields_;
  Content content_;
  FileLimits limits_;
  /// The last is the open one, if there is one.
  std::vector<ContentFile> files_;
  std::unique_ptr<ParquetWriter> open_;
  std::vector<Column> columns_;
};

/// Those of a table's fields that detoast can read and write.
Fields plain_fields(const TableMetadata& table);

/// Throws ErrorKind::usage for a file that is not Parquet.
std::unique_ptr<ParquetReader> open_file(const Table& table, const ContentFile& file, const Fields& fields);

}  // namespace detoast::iceberg
