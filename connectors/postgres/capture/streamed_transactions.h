#pragma once

#include <cstdint>
#include <vector>

#include "connectors/postgres/client/connection.h"

namespace detoast::postgres {

/// The transactions that the stream has passed and that other sessions may not see yet.
class StreamedTransactions {
 public:
  /// Starts with those that an earlier run may have streamed.
  explicit StreamedTransactions(Connection& sql);

  void add(std::uint32_t xid);
  /// Drops those that are visible by now. Call it every few seconds, since ids wrap around.
  void prune();
  void clear() { xids_.clear(); }
  const std::vector<std::uint32_t>& xids() const { return xids_; }

 private:
  Connection& sql_;
  std::vector<std::uint32_t> xids_;
};

}  // namespace detoast::postgres
