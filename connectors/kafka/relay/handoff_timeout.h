#pragma once

#include <chrono>
#include <map>
#include <string>
#include <vector>

#include "connectors/kafka/relay/session.h"

namespace detoast::kafka {

/// Decides when a create has waited for its hand-off in vain.
///
/// A delete reaches Kafka at most the grace period after its create. So this notes where the topic's partitions
/// end, and again a grace period later: every create before the first ends has its delete before the second. The
/// earliest waiting create gives up once every other partition, whoever owns it, has reached its second end or waits at
/// a later create for a hand-off that nobody has. Time alone never ends a wait.
class HandoffTimeout {
 public:
  explicit HandoffTimeout(Session& session)
      : lanes_(session.lanes), cluster_(session.cluster), grace_(session.options.grace), group_(&session) {}
  /// For lanes that have every partition.
  HandoffTimeout(Lanes& lanes, Cluster& cluster, std::chrono::milliseconds grace)
      : lanes_(lanes), cluster_(cluster), grace_(grace) {}

  /// Call it between batches.
  void check();

 private:
  using Clock = std::chrono::steady_clock;

  /// For one topic.
  struct Watch {
    Clock::time_point since;
    std::uint64_t outages = 0;
    std::vector<std::int64_t> first_ends;
    std::vector<std::int64_t> second_ends;
    Clock::time_point next_question;
  };

  bool has_ends(const Lane& lane, Watch& watch);
  bool is_stuck(const Lane& lane, Watch& watch);
  bool cannot_help(const Offset& other, const Lane& lane, std::int64_t end);

  Lanes& lanes_;
  Cluster& cluster_;
  std::chrono::milliseconds grace_;
  /// Tells of the partitions that others own.
  Session* group_ = nullptr;
  std::map<std::string, Watch, std::less<>> watches_;
  Clock::time_point warned_at_;
};

}  // namespace detoast::kafka
