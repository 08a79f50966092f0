// Avro's object container files.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "formats/avro/binary.h"

namespace detoast::iceberg {

class AvroFileWriter {
 public:
  /// `header` has the file's metadata besides its schema.
  AvroFileWriter(const std::string& schema, std::map<std::string, std::string> header);

  void add(std::string_view record);
  std::string finish();

 private:
  void end_block();

  std::string file_, marker_, block_;
  std::int64_t records_ = 0;
};

/// Calls `take` for each record, which must read all of it. A block may have up to 64 MiB. Throws ErrorKind::failed if
/// the file is malformed, or compressed with anything but deflate or zstd.
void read_avro_file(std::string_view file,
                    const std::function<void(avro::Reader& reader, const avro::Node& record)>& take);

}  // namespace detoast::iceberg
