// What the program gets from parquet.so, which holds all that needs Apache Arrow's libraries. Each call throws Error.
#pragma once

#include <memory>

#include "connectors/iceberg/format/types.h"

namespace detoast::iceberg {

/// A file that is not closed is left unfinished.
class ParquetWriter {
 public:
  struct Result {
    std::int64_t size_bytes = 0;
    /// Where each row group starts, and the bytes of each field.
    std::vector<std::int64_t> group_offsets, field_bytes;
  };

  virtual ~ParquetWriter() = default;
  virtual void add(Row row) = 0;
  /// Those of the row groups that are complete.
  virtual std::int64_t size_bytes() const = 0;
  virtual Result close() = 0;
};

/// Gives the values of some fields, by their ids. Those that the file lacks are NULL.
class ParquetReader {
 public:
  virtual ~ParquetReader() = default;
  virtual std::int64_t rows() const = 0;
  /// The row at that place, which lives until the next call. It is quickest to ask for them in order.
  virtual Row read(std::int64_t ordinal) = 0;
};

/// The code of an Error about a file that is not there.
inline constexpr const char* missing_file_code = "missing_file";

/// A path has no scheme, and in S3 starts with its bucket.
class FileSystem {
 public:
  virtual ~FileSystem() = default;
  virtual std::string read(const std::string& path, std::size_t max_bytes) = 0;
  virtual void write(const std::string& path, std::string_view bytes) = 0;
  virtual void remove(const std::string& path) = 0;
  /// It holds a row group in memory, and ends that at `group_bytes` of values.
  virtual std::unique_ptr<ParquetWriter> create_parquet(const std::string& path, const Fields& fields,
                                                        std::size_t group_bytes) = 0;
  virtual std::unique_ptr<ParquetReader> open_parquet(const std::string& path, std::int64_t size_bytes,
                                                      const Fields& fields) = 0;
};

/// Without a key, AWS's usual sources of credentials are asked.
struct S3Access {
  bool operator==(const S3Access&) const = default;

  std::string endpoint, region, key, secret, token;
  bool has_virtual_hosts = false;
};

class Component {
 public:
  virtual ~Component() = default;
  virtual std::shared_ptr<FileSystem> local_files() = 0;
  virtual std::shared_ptr<FileSystem> s3(const S3Access& access) = 0;
};

/// The function that parquet.so exports. It returns null unless it is of that version of detoast.
using OpenComponent = Component* (*)(const char* version);
inline constexpr const char* open_component_name = "detoast_open_parquet";

}  // namespace detoast::iceberg
