#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "connectors/ndjson/line.h"
#include "connectors/ndjson/spool.h"

namespace detoast {

/// The creates that wait for a hand-off, each with the later lines of its key behind it in a lane. Lanes and lines are
/// all in the spool, so their number does not show in memory.
class WaitingLines {
 public:
  /// Takes a line that is due, with whether its wait is over. Returns false once it wants no more.
  using Receiver = std::function<bool(const Line& line, bool wait_is_over)>;

  explicit WaitingLines(Spool& spool) : spool_(spool) {}

  // As in Source.
  void pause(const Item& item, std::string_view handoff);
  void resume(std::string_view handoff);
  bool admit(const Item& item);

  /// Hands over the lines of the lanes that are no longer paused. They stay in their lanes until they are admitted.
  void offer(const Receiver& receive);
  /// Ends the wait of the create that was committed first. Returns false if none is waiting.
  bool give_up_earliest();
  /// From now on, only lines before this one are offered.
  void cut_at(std::uint64_t sequence) { cutoff_ = sequence; }
  bool empty() const { return lane_count_ == 0; }

 private:
  struct Lane {
    std::uint64_t head = 0;
    std::uint64_t tail = 0;
    bool wait_is_over = false;
    /// The key of its entry in the order of waits; empty unless it is paused.
    std::string wait_key;
  };

  std::optional<Lane> load(std::string_view key);
  void save(std::string_view key, const Lane& lane);
  void put_line(const Line& line);
  std::uint64_t next_after(std::uint64_t sequence);
  void release(const std::string& key, bool wait_is_over);

  Spool& spool_;
  std::uint64_t lane_count_ = 0;
  /// Lanes that may have lines to offer. Newest first, so that a chain of key changes does not pile up here.
  std::vector<std::string> released_;
  /// No entry in the order of waits lies below this one.
  std::string earliest_wait_;
  std::uint64_t cutoff_ = std::numeric_limits<std::uint64_t>::max();
  std::string buffer_;
};

}  // namespace detoast
