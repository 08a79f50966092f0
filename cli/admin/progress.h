#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include "processor/base/task.h"

namespace detoast::cli {

/// Such as "orders [###       ] 34%, 12 s left".
std::string progress_text(const std::string& title, const TaskState& task, bool with_bar);

/// Shows on stderr how many rows a command has read: as a bar on a terminal, and otherwise as a line now and then.
class RowProgress {
 public:
  /// The total is an estimate, and zero if there is none.
  RowProgress(std::string label, std::int64_t total);
  RowProgress(const RowProgress&) = delete;
  RowProgress& operator=(const RowProgress&) = delete;
  /// Takes the bar away.
  ~RowProgress();

  void add(std::int64_t rows);

 private:
  TaskState task_;
  bool is_live_;
  std::chrono::steady_clock::time_point next_show_;
};

}  // namespace detoast::cli
