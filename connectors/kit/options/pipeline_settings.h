#pragma once

// What the commands that run a pipeline share.

#include <optional>
#include <vector>

#include "connectors/kit/lines/line_output.h"
#include "connectors/kit/options/arguments.h"
#include "formats/debezium/markers.h"
#include "processor/base/signals.h"
#include "processor/stage/loop/loop_parts.h"

namespace detoast {

inline constexpr std::size_t mebibyte = std::size_t{1} << 20U;

inline constexpr Option marker_option{"marker", "TEXT", "Debezium's placeholder, as text or hex:BYTES",
                                      default_placeholder.data()};

inline constexpr Option lookup_source_option{
    "source", "DSN", "the source database, to check keys and schemas and to look up unknown values"};

/// `own`, followed by the options that every pipeline has.
std::vector<Option> with_pipeline_options(std::vector<Option> own);
/// `own`, followed by --admin and the options that go with it.
std::vector<Option> with_admin_options(std::vector<Option> own);

struct PipelineSettings {
  /// The sizes are those for each of the `workers` that share --memory.
  explicit PipelineSettings(const Arguments& arguments, std::size_t workers = 1);

  void leave_half_to_sink() {
    cache_bytes /= 2;
    loop.batch_bytes /= 2;
  }

  /// Opens the --dead-letter file, if there is one.
  std::optional<LineOutput> open_dead_letters() const;

  /// For a sink that streams: how much of its output may be on its way.
  std::size_t output_queue_bytes() const { return 2 * loop.batch_bytes; }
  /// That memory comes out of the store's write buffers.
  std::size_t max_buffers_bytes() const { return loop.sink_streams ? 2 * loop.batch_bytes : cache_bytes; }

  LoopOptions loop;
  Markers markers;
  std::string dead_letter;
  /// The share of --memory for the stores' caches and write buffers.
  std::size_t cache_bytes = 0;
};

}  // namespace detoast
