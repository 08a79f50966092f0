#pragma once

#include <arrow/io/interfaces.h>

#include "connectors/iceberg/format/component.h"

namespace detoast::iceberg {

/// `path` is for messages.
std::unique_ptr<ParquetWriter> write_parquet(std::shared_ptr<arrow::io::OutputStream> output, const std::string& path,
                                             const Fields& fields, std::size_t group_bytes);
std::unique_ptr<ParquetReader> read_parquet(std::shared_ptr<arrow::io::RandomAccessFile> input, const std::string& path,
                                            const Fields& fields);

}  // namespace detoast::iceberg
