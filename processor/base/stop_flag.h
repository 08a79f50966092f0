#pragma once

#include <atomic>
#include <chrono>

namespace detoast {

/// Asks a pipeline to stop. request() is safe in a signal handler.
class StopFlag {
 public:
  StopFlag() = default;
  /// It also counts as requested once `outer` is.
  explicit StopFlag(const StopFlag* outer) : outer_(outer) {}

  void request() { requested_.store(true); }
  bool requested() const { return requested_.load() || (outer_ != nullptr && outer_->requested()); }

  /// Throws ErrorKind::stopped if a stop has been requested.
  void check() const;
  /// Sleeps, but throws as check() does as soon as a stop is requested.
  void sleep(std::chrono::milliseconds duration) const;

 private:
  const StopFlag* outer_ = nullptr;
  std::atomic<bool> requested_{false};
};

}  // namespace detoast
