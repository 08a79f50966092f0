#include "cli/commands.h"
#include "cli/pipeline.h"
#include "connectors/ndjson/record_line_sink.h"
#include "connectors/postgres/capture/capture_source.h"
#include "connectors/postgres/capture/envelope_encoder.h"
#include "connectors/postgres/source_lookup.h"
#include "statestore/request_folder.h"
#include "statestore/state_folder.h"

namespace detoast::cli {
namespace {

// Postgres cuts longer names short without an error.
constexpr std::size_t max_name_bytes = 63;

postgres::CaptureOptions capture_options(const Arguments& arguments) {
  postgres::CaptureOptions options{.dsn = arguments.text("source"),
                                   .tables = arguments.texts("table"),
                                   .slot = arguments.text("slot"),
                                   .publication = arguments.text("publication"),
                                   .topic_prefix = arguments.text("topic-prefix"),
                                   .snapshot = arguments.choice("snapshot", {"initial", "never"}) == 0,
                                   .accept_gap = arguments.has("accept-gap"),
                                   .exit_at_end = arguments.has("exit-at-end")};
  options.reads_tables = options.snapshot || !arguments.has("no-lookup");
  if (options.slot.size() > max_name_bytes ||
      options.slot.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != std::string::npos) {
    throw Error(ErrorKind::usage, "--slot must be at most 63 lower-case letters, digits and underscores");
  }
  if (options.publication.size() > max_name_bytes)
    throw Error(ErrorKind::usage, "--publication must be at most 63 bytes");
  return options;
}

int run(const Arguments& arguments) {
  const PipelineSettings settings(arguments);
  const postgres::CaptureOptions options = capture_options(arguments);
  const std::string sink_path = arguments.text("sink");
  if (sink_path.find("://") != std::string::npos) {
    throw Error(ErrorKind::usage, "--sink is a URL, and this version writes only to stdout or a file",
                "Give it - or a path");
  }
  const StopFlag& stop = stop_on_signals();

  // The lock comes first: mending the sink is safe only once no other run can be writing to it.
  StateFolder folder(arguments.text("state"), "capture from the slot " + options.slot, {settings.cache_bytes});
  RequestFolder requests(arguments.text("state"));
  LineOutput output = LineOutput::open(sink_path);
  std::optional<LineOutput> dead_letters = settings.open_dead_letters();
  postgres::EnvelopeEncoder encoder(options.topic_prefix, settings.markers);
  RecordLineSink sink(encoder, output, dead_letters ? &*dead_letters : nullptr);

  postgres::CaptureSource source(options, stop);
  postgres::SourceLookup lookup(options.dsn, options.publication, stop);
  return run_pipeline({source, sink, folder.store(), stop, arguments.has("no-lookup") ? nullptr : &lookup, &requests},
                      settings.loop);
}

}  // namespace

Command capture_command() {
  using Count = Option::Count;
  return {"capture",
          "Read tables from Postgres and write their changes as Debezium events, with whole rows.",
          "--source DSN --table SCHEMA.TABLE... --state DIR [OPTION...]",
          "detoast capture --source postgresql://app@localhost/shop --table public.products --state ./state",
          with_pipeline_options({
              {"source", "DSN", "the Postgres database, as a libpq connection string or URI", nullptr, Count::required},
              {"table", "SCHEMA.TABLE", "a table to capture", nullptr, Count::required_repeated},
              {"state", "DIR", "where the values and the position are kept", nullptr, Count::required},
              {"sink", "-|PATH", "stdout, or a file to append to", "-"},
              {"slot", "NAME", "the replication slot, created if missing", "detoast"},
              {"publication", "NAME", "the publication, created if missing", "detoast"},
              {"topic-prefix", "PREFIX", "starts each event's topic", "detoast"},
              {"snapshot", "initial|never", "whether to read the rows that a table already has", "initial"},
              {"exit-at-end", nullptr, "stop once all that was committed at the start is delivered"},
          }),
          nullptr,
          run};
}

}  // namespace detoast::cli
