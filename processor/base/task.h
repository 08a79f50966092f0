#pragma once

#include <chrono>
#include <cstdint>
#include <list>
#include <optional>
#include <string>
#include <vector>

namespace detoast {

struct TaskState {
  enum class Kind : std::uint8_t { snapshot, backfill, restore, file, standby, setup };

  /// Below one until it ends, and zero if the total is unknown.
  double share() const;
  /// At its pace so far; nothing until it has one.
  std::optional<double> seconds_left() const;
  const char* kind_name() const;

  Kind kind;
  /// What it works on, such as a table.
  std::string label;
  std::uint64_t done = 0;
  /// An estimate; zero if there is none.
  std::uint64_t total = 0;
  /// What was done when the pace began to be measured, and when that was.
  std::uint64_t done_at_first = 0;
  std::chrono::steady_clock::time_point first_at = std::chrono::steady_clock::now();
};

/// Long work that the operator is shown for as long as this object lives. Like the log, it belongs to the process, and
/// any thread may use it.
class Task {
 public:
  explicit Task(TaskState state);
  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;
  ~Task();

  void set(std::uint64_t done, std::uint64_t total);
  TaskState::Kind kind() const { return state_->kind; }

  /// Oldest first.
  static std::vector<TaskState> all();

 private:
  std::list<TaskState>::iterator state_;
};

}  // namespace detoast
