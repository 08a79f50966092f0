#pragma once

// How far a sink that writes files has got with each table's snapshot or backfill. Like the log, it belongs to the
// process, and any thread may use it.

#include <cstdint>
#include <string>
#include <vector>

namespace detoast {

struct TableLoad {
  /// The source's label.
  std::string table;
  bool is_complete = false;
  /// The rows that were read, and the data files that the table got meanwhile.
  std::uint64_t rows = 0, files = 0, size_bytes = 0;
};

void post_loads(std::vector<TableLoad> loads);
std::vector<TableLoad> posted_loads();

}  // namespace detoast
