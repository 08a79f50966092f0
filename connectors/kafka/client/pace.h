#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <chrono>

#include "processor/base/log.h"
#include "processor/base/report.h"

namespace detoast::kafka {

/// How much output may be on its way. A transaction has to deliver all of that before its timeout, so it shrinks when
/// the brokers are slow, and grows back when they are not. It outlasts a pipeline's producers; one at a time changes
/// it.
class Pace {
 public:
  explicit Pace(std::size_t max_bytes) : max_bytes_(max_bytes), bytes_(max_bytes) {}

  std::size_t max_bytes() const { return max_bytes_; }
  std::size_t bytes() const { return bytes_.load(std::memory_order_relaxed); }

  void shrink(std::string_view why) {
    changed_at_ = Clock::now();
    if (bytes() <= min_bytes) return;
    bytes_ = std::max(bytes() / 4, min_bytes);
    log::warn(fmt::format("{}, so batches shrink to {}", why, size_text(bytes())));
  }
  /// Keeps it from growing for a while.
  void hold() { changed_at_ = Clock::now(); }
  void grow() {
    if (Clock::now() - changed_at_ < calm) return;
    changed_at_ = Clock::now();
    bytes_ = std::min(2 * bytes(), max_bytes_);
  }

 private:
  using Clock = std::chrono::steady_clock;

  static constexpr std::size_t min_bytes = std::size_t{64} << 10U;
  static constexpr std::chrono::seconds calm{5};

  const std::size_t max_bytes_;
  std::atomic<std::size_t> bytes_;
  Clock::time_point changed_at_;
};

}  // namespace detoast::kafka
