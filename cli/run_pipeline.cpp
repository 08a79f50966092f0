#include "cli/run_pipeline.h"

#include <algorithm>
#include <deque>
#include <future>
#include <set>

#include "cli/admin/monitor.h"
#include "processor/base/log.h"
#include "processor/stage/loop/batch_loop.h"

namespace detoast::cli {
namespace {

std::function<LoopParts(const LoopParts&)>& decorator() {
  static std::function<LoopParts(const LoopParts&)> decorate;
  return decorate;
}

void run_loop(BatchLoop& loop, const LoopOptions& options, StopFlag& ended) {
  try {
    if (!loop.run() && options.all_or_nothing)
      throw Error(ErrorKind::failed, "stopped before the end of the file; the state is as it was", "Run it again");
  } catch (...) {
    ended.request();
    throw;
  }
  ended.request();
}

// The first loop runs on this thread. Returns the exit code.
int run_side_by_side(std::deque<BatchLoop>& loops, const LoopOptions& options, StopFlag& ended) {
  std::vector<std::future<void>> runs;
  try {
    for (BatchLoop& loop : loops) {
      runs.push_back(std::async(runs.empty() ? std::launch::deferred : std::launch::async,
                                [&] { run_loop(loop, options, ended); }));
    }
  } catch (const std::system_error& error) {
    ended.request();
    return report(Error(ErrorKind::failed, std::string("cannot start a thread: ") + error.what(), "Lower --threads"));
  }
  int code = 0;
  std::set<std::string> reported;
  for (std::future<void>& run : runs) {
    try {
      run.get();
    } catch (const std::exception& error) {
      if (reported.insert(error.what()).second) code = std::max(code, report(error));
    }
  }
  return code;
}

int run_monitored(std::span<const LoopParts> workers, StopFlag& ended, const LoopOptions& options,
                  const Arguments& arguments, MonitorOptions watching) {
  std::optional<Monitor> monitor(std::in_place, arguments, std::move(watching), workers.size());
  RuleCheck rule_check(options.unchecked_rules, workers.size());
  std::deque<BatchLoop> loops;
  for (const LoopParts& plain : workers) {
    LoopParts parts = decorator() ? decorator()(plain) : plain;
    parts.board = &monitor->board(loops.size());
    parts.rule_check = &rule_check;
    loops.emplace_back(parts, options);
  }
  const int code = run_side_by_side(loops, options, ended);
  monitor.reset();
  Counts counts;
  for (const BatchLoop& loop : loops) counts += loop.tally();
  // A run that never started has nothing to sum up.
  if (code == 0 || std::ranges::any_of(loops, &BatchLoop::has_started)) log::info(counts.summary());
  return code;
}

}  // namespace

int report(const std::exception& error) {
  log::error(error.what());
  const auto* ours = dynamic_cast<const Error*>(&error);
  return ours != nullptr && ours->kind() == ErrorKind::usage ? 2 : 1;
}

int run_pipeline(const LoopParts& plain, const LoopOptions& options, const Arguments& arguments,
                 MonitorOptions watching) {
  StopFlag ended;
  return run_monitored({&plain, 1}, ended, options, arguments, std::move(watching));
}

int run_workers(std::span<const LoopParts> workers, StopFlag& stop, const LoopOptions& options,
                const Arguments& arguments) {
  return run_monitored(workers, stop, options, arguments, {});
}

void decorate_pipelines(std::function<LoopParts(const LoopParts&)> decorate) { decorator() = std::move(decorate); }

}  // namespace detoast::cli
