#include "processor/base/task.h"

#include <algorithm>
#include <array>
#include <mutex>

namespace detoast {
namespace {

using Clock = std::chrono::steady_clock;

std::mutex mutex;
std::list<TaskState> tasks;

}  // namespace

double TaskState::share() const {
  return total == 0 ? 0 : std::min(static_cast<double>(done) / static_cast<double>(total), 0.99);
}

std::optional<double> TaskState::seconds_left() const {
  if (done <= done_at_first || done >= total) return std::nullopt;
  return std::chrono::duration<double>(Clock::now() - first_at).count() * static_cast<double>(total - done) /
         static_cast<double>(done - done_at_first);
}

const char* TaskState::kind_name() const {
  constexpr std::array names{"snapshot", "backfill", "restore", "file", "standby", "setup"};
  return names.at(static_cast<std::size_t>(kind));
}

Task::Task(TaskState state) {
  state.done_at_first = state.done;
  const std::lock_guard lock(mutex);
  state_ = tasks.insert(tasks.end(), std::move(state));
}

Task::~Task() {
  const std::lock_guard lock(mutex);
  tasks.erase(state_);
}

// The time that it waited for its turn says nothing of its pace.
void Task::set(std::uint64_t done, std::uint64_t total) {
  const std::lock_guard lock(mutex);
  if (done < state_->done || (done > state_->done && state_->done == 0)) {
    state_->done_at_first = done;
    state_->first_at = Clock::now();
  }
  state_->done = done;
  state_->total = total;
}

std::vector<TaskState> Task::all() {
  const std::lock_guard lock(mutex);
  return {tasks.begin(), tasks.end()};
}

}  // namespace detoast
