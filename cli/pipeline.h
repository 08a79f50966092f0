#pragma once

// What the commands that run a pipeline share.

#include <optional>
#include <vector>

#include "cli/admin/monitor.h"
#include "cli/arguments.h"
#include "connectors/ndjson/line_output.h"
#include "processor/batch_loop.h"
#include "processor/debezium/markers.h"

namespace detoast::cli {

inline constexpr std::size_t mebibyte = std::size_t{1} << 20U;

inline constexpr Option marker_option{"marker", "TEXT", "Debezium's placeholder, as text or hex:BYTES",
                                      default_placeholder.data()};

inline constexpr Option lookup_source_option{
    "source", "DSN", "the Postgres database, to check keys and schemas and to look up unknown values"};

/// `own`, followed by the options that every pipeline has.
std::vector<Option> with_pipeline_options(std::vector<Option> own);

struct PipelineSettings {
  explicit PipelineSettings(const Arguments& arguments);

  /// Opens the --dead-letter file, if there is one.
  std::optional<LineOutput> open_dead_letters() const;

  /// Kafka's transactions time out, and each has a cost.
  void fit_to_kafka() {
    loop.commit_before_lookups = true;
    loop.output_discount = 3;
  }

  LoopOptions loop;
  Markers markers;
  std::string dead_letter;
  /// The share of --memory for the stores' caches and write buffers.
  std::size_t cache_bytes = 0;
};

/// Set by the first SIGINT or SIGTERM once this has been called. A second one ends the process at once.
const StopFlag& stop_on_signals();

/// Prints an error, and returns its exit code.
int report(const std::exception& error);

/// Runs the loop under a Monitor, prints the summary line, and returns the exit code.
int run_pipeline(LoopParts parts, const LoopOptions& options, const Arguments& arguments, MonitorOptions watching);

}  // namespace detoast::cli
