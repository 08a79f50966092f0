#include "connectors/kit/options/pipeline_settings.h"

#include <fmt/core.h>
#include <malloc.h>

#include "processor/base/server_watch.h"

namespace detoast {
namespace {

// Code and the allocator's slack.
constexpr std::size_t process_bytes = 32 * mebibyte;
// Stacks, clients and the input batch.
constexpr std::size_t worker_bytes = 8 * mebibyte;
constexpr std::size_t min_spare_bytes = 24 * mebibyte;

/// What --memory leaves each worker for its caches, queues and batches.
std::size_t spare_bytes_of(const Arguments& arguments, std::size_t workers) {
  const auto least_bytes = [](std::size_t count) { return process_bytes + count * (worker_bytes + min_spare_bytes); };
  const std::size_t bytes = arguments.size_bytes("memory", least_bytes(1), mebibyte << 20U);
  if (bytes < least_bytes(workers)) {
    throw Error(ErrorKind::usage, fmt::format("--memory is too small for {} threads", workers),
                fmt::format("Give at least --memory {}MiB, or lower --threads", least_bytes(workers) / mebibyte));
  }
  return (bytes - process_bytes) / workers - worker_bytes;
}

}  // namespace

std::vector<Option> with_pipeline_options(std::vector<Option> own) {
  own.insert(
      own.end(),
      {{"no-lookup", nullptr, "never query the source for a value that is not stored"},
       {"on-miss", "keep|stop|dead-letter", "what happens to an event that cannot be filled", "keep"},
       {"dead-letter", "PATH|TOPIC", "where --on-miss dead-letter writes: a file or, with Kafka, a topic"},
       marker_option,
       {"columns", "[TABLE:]COL,...", "remember only these columns; no filter, the others are still sent", nullptr,
        Option::Count::repeated},
       {"keep-small-rows", nullptr, "remember even rows too small to hold anything out of line"},
       {"memory", "SIZE", "bound on resident memory", "256MiB"},
       {"accept-gap", nullptr, "after lost input, forget the stored values and go on"},
       {"server-timeout", "TIME", "how long a silent database is waited for, before detoast connects anew", "30s"}});
  return own;
}

std::vector<Option> with_admin_options(std::vector<Option> own) {
  own.insert(own.end(), {{"admin", "HOST:PORT", "serve health, status and metrics over HTTP"},
                         {"admin-port-file", "FILE", "write its port there, as for port 0, which is any free one"},
                         {"admin-token", "TOKEN", "what its tap, and its routes that change anything, ask for"},
                         {"tap-values", nullptr, "have the tap show the start of each value; it needs --admin-token"}});
  return own;
}

PipelineSettings::PipelineSettings(const Arguments& arguments, std::size_t workers)
    : markers(arguments.text("marker")), dead_letter(arguments.text("dead-letter")) {
  loop.on_miss = static_cast<OnMiss>(arguments.choice("on-miss", {"keep", "stop", "dead-letter"}));
  if ((loop.on_miss == OnMiss::dead_letter) == dead_letter.empty() || dead_letter == "-") {
    throw Error(ErrorKind::usage,
                "--on-miss dead-letter and --dead-letter PATH|TOPIC go together, and that cannot be -",
                "Give both or neither");
  }
  loop.stage.columns = ColumnRules("--columns", arguments.texts("columns"));
  loop.unchecked_rules.push_back(loop.stage.columns);
  loop.stage.keep_small_rows = arguments.has("keep-small-rows");

  if (arguments.duration("server-timeout") < std::chrono::seconds(1))
    throw Error(ErrorKind::usage, arguments.shown("server-timeout") + " must be at least 1s");
  ServerWatch::set_timeout(arguments.duration("server-timeout"));

  const std::size_t spare_bytes = spare_bytes_of(arguments, workers);
  cache_bytes = spare_bytes / 2;
  // A batch is held as staged state and again as RocksDB's write, beside the next one, and lookups may hold as much.
  loop.batch_bytes = std::min(spare_bytes / 24, 64 * mebibyte);
#ifdef __GLIBC__
  // Each thread's own arena would keep its own high-water mark.
  mallopt(M_ARENA_MAX, 1);
#endif
}

std::optional<LineOutput> PipelineSettings::open_dead_letters() const {
  return dead_letter.empty() ? std::nullopt : std::optional(LineOutput::open(dead_letter, stop_on_signals()));
}

}  // namespace detoast
