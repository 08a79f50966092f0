#pragma once

#include <string>
#include <vector>

namespace detoast::postgres {

struct CaptureOptions {
  /// A libpq connection string or URI.
  std::string dsn;
  /// As the user wrote them: [SCHEMA.]TABLE, with SQL's quoting.
  std::vector<std::string> tables;
  std::string slot = "detoast";
  std::string publication = "detoast";
  std::string topic_prefix = "detoast";
  /// Read the rows that each table already has when it is first captured.
  bool snapshot = true;
  /// False if neither snapshots nor lookups need the right to select from the tables.
  bool reads_tables = true;
  /// Where changes have been lost, forget the stored values and go on.
  bool accept_gap = false;
  /// End once all that was committed at the start has been read.
  bool exit_at_end = false;
};

}  // namespace detoast::postgres
