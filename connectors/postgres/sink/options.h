#pragma once

#include <string>
#include <vector>

namespace detoast::postgres {

struct SinkOptions {
  /// A libpq URI.
  std::string dsn;
  /// As the user wrote them: SOURCE_TABLE=SINK_TABLE.
  std::vector<std::string> mappings;
  bool creates_tables = false;
};

}  // namespace detoast::postgres
