#include "cli/run_pipeline.h"

#include "cli/admin/monitor.h"
#include "processor/base/log.h"
#include "processor/stage/loop/batch_loop.h"

namespace detoast::cli {
namespace {

std::function<LoopParts(const LoopParts&)>& decorator() {
  static std::function<LoopParts(const LoopParts&)> decorate;
  return decorate;
}

}  // namespace

int report(const std::exception& error) {
  log::error(error.what());
  const auto* ours = dynamic_cast<const Error*>(&error);
  return ours != nullptr && ours->kind() == ErrorKind::usage ? 2 : 1;
}

int run_pipeline(const LoopParts& plain, const LoopOptions& options, const Arguments& arguments,
                 MonitorOptions watching) {
  std::optional<Monitor> monitor(std::in_place, arguments, std::move(watching));
  LoopParts parts = decorator() ? decorator()(plain) : plain;
  parts.board = &monitor->board();
  BatchLoop loop(parts, options);
  int code = 0;
  try {
    if (!loop.run() && options.all_or_nothing) {
      throw Error(ErrorKind::failed, "stopped before the end of the file; the state is as it was", "Run it again");
    }
  } catch (const std::exception& error) {
    code = report(error);
  }
  monitor.reset();
  // A run that never started has nothing to sum up.
  if (code == 0 || loop.has_started()) log::info(loop.tally().summary());
  return code;
}

void decorate_pipelines(std::function<LoopParts(const LoopParts&)> decorate) { decorator() = std::move(decorate); }

}  // namespace detoast::cli
