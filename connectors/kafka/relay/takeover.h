#pragma once

#include <chrono>
#include <optional>
#include <vector>

#include "connectors/kafka/relay/restore.h"
#include "connectors/kafka/relay/session.h"
#include "connectors/kafka/relay/start_plan.h"

namespace detoast::kafka {

/// Makes newly assigned partitions ready, in steps that are short enough to answer a rebalance between them: it reads
/// their offsets, catches the store up with their changelogs and the shared topic, and starts to fetch.
class Takeover {
 public:
  Takeover(Session& session, std::vector<Partition> partitions);

  /// Returns true once the session's lanes are running. Throws for a gap that the user has not accepted.
  bool step(std::chrono::milliseconds wait);
  /// What it is waiting for, and a number that changes whenever it gets on.
  const char* awaited() const;
  std::int64_t progress() const;

 private:
  bool open_lanes();
  std::vector<Findings> inspect(std::vector<Offset> committed);
  void open_lane(const Findings& found, std::map<Partition, Restore::Task>& tasks);
  void finish();

  Session& session_;
  std::vector<Partition> partitions_;
  bool has_lanes_ = false;
  std::optional<Restore> restore_;
  std::int64_t shared_end_ = 0;
};

}  // namespace detoast::kafka
