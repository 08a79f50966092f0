#include "connectors/kafka/relay/restore.h"

#include <fmt/core.h>

#include <set>

#include "connectors/kafka/relay/state_records.h"
#include "processor/base/counted.h"
#include "processor/base/log.h"

namespace detoast::kafka {
namespace {

constexpr std::size_t step_bytes = std::size_t{2} << 20U;
constexpr int step_records = 20'000;

}  // namespace

Restore::Restore(const Access& access, const ConsumerOptions& options, Store& store, std::map<Partition, Task> tasks)
    : consumer_(access, options),
      store_(store),
      tasks_(std::move(tasks)),
      total_(remaining()),
      shown_({TaskState::Kind::restore, counted(tasks_.size(), "partition")}) {
  std::vector<Partition> partitions;
  for (const auto& [partition, task] : tasks_) partitions.push_back(partition);
  const std::vector<std::int64_t> starts = consumer_.starts(partitions);
  std::vector<Offset> offsets;
  for (const auto& [partition, task] : tasks_) {
    offsets.push_back({partition, std::max(task.mark.changelog_end, starts[offsets.size()])});
  }
  consumer_.assign(offsets);
  log::info(fmt::format("restoring {} from up to {}", counted(tasks_.size(), "partition"),
                        counted(total_, "changelog record")));
}

std::int64_t Restore::remaining() const {
  std::int64_t offsets = 0;
  for (const auto& [partition, task] : tasks_) offsets += task.end - task.mark.changelog_end;
  return offsets;
}

// The end of a partition does not mean that all has been read: an open transaction hides what was committed after it.
bool Restore::step(std::chrono::milliseconds wait) {
  Changes changes;
  std::set<const Task*> moved;
  for (int count = 0; count < step_records && changes.size_bytes() < step_bytes; ++count) {
    const std::optional<Message> message = consumer_.poll(count == 0 ? wait : std::chrono::milliseconds(0));
    if (!message) break;
    Task& task = tasks_.at({std::string(message->topic), message->partition});
    if (!message->is_end && message->offset < task.end) stage_change(*message, task.scope, changes);
    task.mark.changelog_end = std::clamp(message->next_offset(), task.mark.changelog_end, task.end);
    bytes_ += message->value.value_or("").size();
    moved.insert(&task);
  }
  for (const Task* task : moved) task->mark.stage(changes, task->scope);
  if (!changes.empty()) store_.commit_apart(changes);

  const std::int64_t left = remaining();
  shown_.set(static_cast<std::uint64_t>(total_ - left), static_cast<std::uint64_t>(total_));
  if (left == 0) {
    log::info(fmt::format("restored {}: {:.1f} MB in {:.1f} s", counted(tasks_.size(), "partition"),
                          static_cast<double>(bytes_) / 1e6,
                          std::chrono::duration<double>(Clock::now() - began_).count()));
  }
  return left == 0;
}

}  // namespace detoast::kafka
