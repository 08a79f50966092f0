#pragma once

#include <chrono>
#include <map>

#include "connectors/kafka/relay/session.h"

namespace detoast::kafka {

/// Where the input ended when the run began.
class EndOffsets {
 public:
  explicit EndOffsets(Session& session);

  /// True once the group has committed that far on every partition, whoever owns it.
  bool is_reached(Session& session);

 private:
  /// For the partitions that have yet to get there.
  std::map<Partition, std::int64_t> ends_;
  std::chrono::steady_clock::time_point next_question_;
};

}  // namespace detoast::kafka
