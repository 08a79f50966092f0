#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace detoast::cli {

/// Shows on stderr how many rows a long task has read: as a bar on a terminal, and otherwise as a line now and then.
class Progress {
 public:
  /// The total is an estimate, and zero if there is none.
  Progress(std::string label, std::int64_t total);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  /// Takes the bar away.
  ~Progress();

  void add(std::int64_t rows);

 private:
  using Clock = std::chrono::steady_clock;

  std::string label_;
  std::int64_t total_;
  std::int64_t done_ = 0;
  bool is_terminal_;
  Clock::time_point began_ = Clock::now();
  Clock::time_point next_show_;
};

}  // namespace detoast::cli
