#pragma once

#include <string>
#include <vector>

namespace detoast {

/// What `detoast state forget` asks of a pipeline.
struct ForgetRequest {
  /// The user's table names; empty for all tables.
  std::vector<std::string> tables;
};

/// Requests that other processes leave for a pipeline.
class Requests {
 public:
  virtual ~Requests() = default;

  /// Those that have come since the last call. It is called for every batch, so it must be cheap.
  virtual std::vector<ForgetRequest> take() = 0;
  /// The effect of the requests taken so far is committed.
  virtual void settle() = 0;
  /// Their effect was discarded, so take() returns them again.
  virtual void put_back() = 0;
};

}  // namespace detoast
