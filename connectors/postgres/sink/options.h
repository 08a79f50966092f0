#pragma once

#include <string>
#include <vector>

#include "connectors/kit/options/arguments.h"

namespace detoast::postgres {

struct SinkOptions {
  static SinkOptions from(const Arguments& arguments) {
    return {arguments.text("sink"), arguments.texts("map"), arguments.has("create-tables")};
  }

  /// A libpq URI.
  std::string dsn;
  /// As the user wrote them: SOURCE_TABLE=SINK_TABLE.
  std::vector<std::string> mappings;
  bool creates_tables = false;
};

}  // namespace detoast::postgres
