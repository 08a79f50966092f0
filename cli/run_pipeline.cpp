#include "cli/run_pipeline.h"

#include <algorithm>
#include <deque>
#include <future>
#include <set>

#include "cli/admin/monitor.h"
#include "processor/base/log.h"
#include "processor/base/out_of_memory.h"
#include "processor/stage/loop/batch_loop.h"

namespace detoast::cli {
namespace {

std::function<LoopParts(const LoopParts&)>& decorator() {
  static std::function<LoopParts(const LoopParts&)> decorate;
  return decorate;
}

Error as_error(const std::exception& error) {
  if (const auto* ours = dynamic_cast<const Error*>(&error)) return *ours;
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr) return out_of_memory_error({});
  return {ErrorKind::failed, error.what()};
}

void run_loop(BatchLoop& loop, const LoopOptions& options, const std::function<void()>& check_end, StopFlag& ended) {
  try {
    const bool is_finished = loop.run();
    if (!is_finished && options.all_or_nothing)
      throw Error(ErrorKind::failed, "stopped before the end of the file; the state is as it was", "Run it again");
    if (is_finished && check_end) check_end();
  } catch (...) {
    ended.request();
    throw;
  }
  ended.request();
}

// The first loop runs on this thread. Returns their errors, each once.
std::vector<Error> run_side_by_side(std::deque<BatchLoop>& loops, const std::function<void(BatchLoop&)>& run_one,
                                    StopFlag& ended) {
  std::vector<std::future<void>> runs;
  try {
    for (BatchLoop& loop : loops)
      runs.push_back(std::async(runs.empty() ? std::launch::deferred : std::launch::async, run_one, std::ref(loop)));
  } catch (const std::system_error& error) {
    ended.request();
    return {Error(ErrorKind::failed, std::string("cannot start a thread: ") + error.what(), "Lower --threads")};
  }
  std::vector<Error> errors;
  std::set<std::string> seen;
  for (std::future<void>& run : runs) {
    try {
      run.get();
    } catch (const std::exception& error) {
      if (seen.insert(error.what()).second) errors.push_back(as_error(error));
    }
  }
  return errors;
}

int run_monitored(std::span<const LoopParts> workers, StopFlag& ended, const LoopOptions& options,
                  const Arguments& arguments, const MonitorOptions& watching) {
  std::optional<Monitor> monitor(std::in_place, arguments, watching, workers.size());
  RuleCheck rule_check(options.unchecked_rules, workers.size());
  std::deque<BatchLoop> loops;
  for (const LoopParts& plain : workers) {
    LoopParts parts = decorator() ? decorator()(plain) : plain;
    parts.board = &monitor->board(loops.size());
    parts.rule_check = &rule_check;
    parts.tap = monitor->tap();
    loops.emplace_back(parts, options);
  }
  const std::vector<Error> errors =
      run_side_by_side(loops, [&](BatchLoop& loop) { run_loop(loop, options, watching.check_end, ended); }, ended);
  int code = 0;
  for (const Error& error : errors) code = std::max(code, report(error));
  if (!errors.empty()) monitor->note_failure(errors.front());
  monitor.reset();
  Counts counts;
  for (const BatchLoop& loop : loops) counts += loop.tally();
  // A run that never started has nothing to sum up.
  if (code == 0 || std::ranges::any_of(loops, &BatchLoop::has_started)) log::info(counts.summary());
  return code;
}

}  // namespace

int report(const std::exception& error) {
  const Error ours = as_error(error);
  log::error(ours.what(), log::Fields::of(ours));
  return ours.kind() == ErrorKind::usage ? 2 : 1;
}

int run_pipeline(const LoopParts& plain, const LoopOptions& options, const Arguments& arguments,
                 const MonitorOptions& watching) {
  StopFlag ended;
  return run_monitored({&plain, 1}, ended, options, arguments, watching);
}

int run_workers(std::span<const LoopParts> workers, StopFlag& stop, const LoopOptions& options,
                const Arguments& arguments) {
  return run_monitored(workers, stop, options, arguments, {});
}

void decorate_pipelines(std::function<LoopParts(const LoopParts&)> decorate) { decorator() = std::move(decorate); }

}  // namespace detoast::cli
