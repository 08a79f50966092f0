#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "connectors/kafka/relay/takeover.h"

namespace detoast::kafka {

/// A session's life in its group: it subscribes to the input topics, follows rebalances, and frees the state of
/// partitions that have moved away.
class Membership {
 public:
  explicit Membership(Session& session);

  /// Does what is due, waiting at most about `wait`. Returns true if the lanes are running. When they change, it says
  /// so in `batch.scopes`; they are given up only at the next call, so that the loop can commit in between.
  bool step(Batch& batch, std::chrono::milliseconds wait);
  bool is_working() const { return phase_ == Phase::working; }
  /// What it has been waiting for in vain for so long; null if nothing.
  const char* stalled_on(std::chrono::milliseconds patience);

 private:
  using Clock = std::chrono::steady_clock;
  enum class Phase : std::uint8_t { joining, taking_over, working, leaving };

  void follow(const Rebalance& rebalance, Batch& batch);
  void do_rounds();
  std::string wanted_subscription() const;
  void subscribe();
  void release_moved_state();

  Session& session_;
  Phase phase_ = Phase::joining;
  std::optional<Takeover> takeover_;
  /// Absent until the real topics are subscribed to.
  std::optional<std::string> subscription_;
  Clock::time_point last_rounds_ = Clock::now();
  /// How far it had come at the last look, and since when.
  std::pair<Phase, std::int64_t> progress_;
  Clock::time_point moved_at_ = Clock::now();
  /// Since when the store has had each scope that is not among the lanes.
  std::map<std::string, Clock::time_point> away_since_;
};

}  // namespace detoast::kafka
