#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace detoast {

/// What `detoast state forget` asks of a pipeline.
struct ForgetRequest {
  /// The user's table names; empty for all tables.
  std::vector<std::string> tables;
};

/// What `detoast backfill` asks of a capture.
struct BackfillRequest {
  /// The user's table names; empty for all tables.
  std::vector<std::string> tables;
  /// The JSON keys of some rows of the one table; empty for all rows.
  std::vector<std::string> keys;
  /// Zero for no limit.
  std::uint64_t rows_per_s = 0;
  /// Ends the tables' backfills instead.
  bool cancels = false;
  /// The rows go only into the state.
  bool is_silent = false;
  /// A table sink also loses the rows that the source does not have.
  bool prunes = false;
};

/// Requests that other processes leave for a pipeline.
class Requests {
 public:
  virtual ~Requests() = default;

  /// Those that have come since the last call. It is called for every batch, so it must be cheap.
  virtual std::vector<ForgetRequest> take() = 0;
  /// The same for backfills, in the order in which they were asked for.
  virtual std::vector<BackfillRequest> take_backfills() = 0;
  /// The effect of the requests taken so far is committed.
  virtual void settle() = 0;
  /// Their effect was discarded, so take() returns them again.
  virtual void put_back() = 0;
};

}  // namespace detoast
