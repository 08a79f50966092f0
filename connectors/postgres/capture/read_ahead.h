#pragma once

#include <deque>
#include <exception>

#include "connectors/postgres/capture/replication_stream.h"

namespace detoast::postgres {

/// Hands out a stream's frames, and can show those that are yet to be handed out.
class ReadAhead {
 public:
  static constexpr std::size_t max_bytes = std::size_t{4} << 20U;

  struct HeldFrame {
    /// Its message is empty here.
    ReplicationStream::Frame frame;
    std::string message;
  };

  explicit ReadAhead(ReplicationStream& stream) : stream_(stream) {}

  /// As ReplicationStream::next(). An error that was met while reading ahead comes after the frames before it.
  std::optional<ReplicationStream::Frame> next(Arena& arena, std::chrono::milliseconds wait);

  /// Holds frames until every transaction that commits before `lsn` has come. Returns false if that takes longer than
  /// `wait`, or more than `max_bytes`.
  bool reach(Lsn lsn, std::chrono::milliseconds wait);
  bool is_full() const { return held_bytes_ >= max_bytes || failure_; }
  const std::deque<HeldFrame>& held() const { return held_; }

 private:
  bool hold_next(std::chrono::milliseconds wait);

  ReplicationStream& stream_;
  std::deque<HeldFrame> held_;
  std::size_t held_bytes_ = 0;
  /// By the frames that have been held.
  Lsn reached_{};
  std::exception_ptr failure_;
  Arena scratch_;
};

}  // namespace detoast::postgres
