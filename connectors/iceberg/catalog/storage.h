#pragma once

#include <filesystem>

#include "connectors/iceberg/format/component.h"
#include "connectors/iceberg/format/metadata.h"

namespace detoast::iceberg {

/// Loads parquet.so. Throws ErrorKind::usage, which names the package, if that is not installed.
Component& component();

/// A table's files, by their URLs. What it has written is durable.
class Storage {
 public:
  /// `properties` have the settings for S3.
  explicit Storage(const Properties& properties);

  std::string read(const std::string& url) const;
  void write(const std::string& url, std::string_view bytes) const;
  /// For a file that nothing names any more, so a failure only leaves it behind.
  void discard(const std::string& url) const;
  /// Call finish() once it is closed.
  std::unique_ptr<ParquetWriter> create_parquet(const std::string& url, const Fields& fields,
                                                std::size_t group_bytes) const;
  static void finish(const std::string& url);
  std::unique_ptr<ParquetReader> open_parquet(const std::string& url, std::int64_t size_bytes,
                                              const Fields& fields) const;

 private:
  std::shared_ptr<FileSystem> files_for(const std::string& url) const;

  S3Access s3_;
};

/// Creates the folders of a path that are missing, durably.
void create_folders(const std::filesystem::path& folder);

}  // namespace detoast::iceberg
