#pragma once

#include <exception>

#include "connectors/kit/monitoring.h"
#include "connectors/kit/options/arguments.h"
#include "processor/stage/loop/loop_parts.h"

namespace detoast::cli {

/// Prints an error, and returns its exit code.
int report(const std::exception& error);

/// Runs the loop under a Monitor, prints the summary line, and returns the exit code.
int run_pipeline(const LoopParts& plain, const LoopOptions& options, const Arguments& arguments,
                 MonitorOptions watching);

/// Has every later run_pipeline() pass its parts through `decorate`, as a test does that must act between the steps of
/// a commit.
void decorate_pipelines(std::function<LoopParts(const LoopParts&)> decorate);

}  // namespace detoast::cli
