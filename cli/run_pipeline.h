#pragma once

#include <exception>
#include <span>

#include "connectors/kit/monitoring.h"
#include "connectors/kit/options/arguments.h"
#include "processor/stage/loop/loop_parts.h"

namespace detoast::cli {

/// Prints an error, and returns its exit code.
int report(const std::exception& error);

/// Runs the loop under a Monitor, prints the summary line, and returns the exit code.
int run_pipeline(const LoopParts& plain, const LoopOptions& options, const Arguments& arguments,
                 const MonitorOptions& watching);

/// The same for loops that share an input, each on a thread of its own. The first that ends requests `stop`, which must
/// be the flag of all their parts.
int run_workers(std::span<const LoopParts> workers, StopFlag& stop, const LoopOptions& options,
                const Arguments& arguments);

/// Has every later run pass its parts through `decorate`, as a test does that must act between the steps of
/// a commit.
void decorate_pipelines(std::function<LoopParts(const LoopParts&)> decorate);

}  // namespace detoast::cli
