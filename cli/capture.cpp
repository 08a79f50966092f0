#include "cli/capture_sink.h"
#include "cli/commands.h"
#include "cli/kafka_options.h"
#include "cli/registry_options.h"
#include "connectors/postgres/capture/capture_source.h"
#include "connectors/postgres/capture/preflight.h"
#include "connectors/postgres/capture/slot.h"
#include "connectors/postgres/source_lookup.h"
#include "statestore/ledger.h"
#include "statestore/request_folder.h"
#include "statestore/state_folder.h"

namespace detoast::cli {
namespace {

postgres::CaptureOptions capture_options(const Arguments& arguments) {
  postgres::CaptureOptions options{.dsn = arguments.text("source"),
                                   .tables = arguments.texts("table"),
                                   .excluded_tables = arguments.texts("exclude-table"),
                                   .slot = arguments.text("slot"),
                                   .publication = arguments.text("publication"),
                                   .topic_prefix = arguments.text("topic-prefix"),
                                   .snapshot = arguments.choice("snapshot", {"initial", "never"}) == 0,
                                   .accept_gap = arguments.has("accept-gap"),
                                   .exit_at_end = arguments.has("exit-at-end"),
                                   .is_standby = arguments.has("standby")};
  options.reads_tables = options.snapshot || !arguments.has("no-lookup");
  postgres::check_names(options.slot, options.publication);
  return options;
}

MonitorOptions watching(const postgres::CaptureOptions& options, const Arguments& arguments) {
  MonitorOptions made{.takes_backfills = true, .writes_to_stdout = arguments.text("sink") == "-"};
  made.probe = [&options, sql = std::make_shared<std::optional<postgres::Connection>>()](Probes& probes,
                                                                                         const StopFlag& stop) {
    try {
      if (!*sql) sql->emplace(options.dsn, postgres::Connection::Mode::sql, stop);
      if (const std::optional<postgres::Slot> slot = postgres::read_slot(sql->value(), options.slot)) {
        probes.bytes_behind = slot->unconfirmed_bytes;
        probes.retained_wal_bytes = slot->retained_bytes;
      }
    } catch (const Error&) {
      // The pipeline reports the outage.
      sql->reset();
    }
  };
  return made;
}

int run_capture(const Arguments& arguments) {
  PipelineSettings settings(arguments);
  postgres::CaptureOptions options = capture_options(arguments);
  const SinkKind kind = sink_kind(arguments);
  options.needs_rows_in_order = kind == SinkKind::postgres;
  options.chunk_bytes = settings.loop.batch_bytes / 2;
  if (kind == SinkKind::kafka) settings.fit_to_kafka();
  settings.loop.waits_to_start = options.is_standby;
  const StopFlag& stop = stop_on_signals();

  // The lock comes first: mending the sink is safe only once no other run can be writing to it.
  StateFolder folder(arguments.text("state"), std::string(capture_pipeline) + options.slot, {settings.cache_bytes});
  RequestFolder requests(arguments.text("state"));
  Ledger ledger(arguments.text("state"));
  options.will_make = [&](const std::string& entry) { ledger.add(entry); };
  if (kind != SinkKind::lines) options.sink_kind = kind == SinkKind::kafka ? "kafka" : "postgres";
  postgres::CaptureSource source(options, stop);
  CaptureSink sink(arguments, settings, source.plan(), options.will_make, stop);
  // A mistake must show now, not when it is time to take over.
  if (options.is_standby) {
    source.check();
    sink.check();
  }
  postgres::SourceLookup lookup(options.dsn, options.publication, stop);
  return run_pipeline(
      {source, sink.get(), folder.store(), stop, arguments.has("no-lookup") ? nullptr : &lookup, &requests},
      settings.loop, arguments, watching(options, arguments));
}

}  // namespace

Command capture_command() {
  using Count = Option::Count;
  return {"capture",
          "Read tables from Postgres and send their changes, with whole rows, to Kafka, Postgres or a file.",
          "--source DSN --table SCHEMA.TABLE... --state DIR [OPTION...]",
          "detoast capture --source postgresql://app@localhost/shop --table public.products --state ./state",
          with_pipeline_options(with_admin_options(with_registry_options({
              {"source", "DSN", "the Postgres database, as a libpq connection string or URI", nullptr, Count::required},
              {"table", "SCHEMA.TABLE", "a table to capture, or a pattern such as public.*", nullptr,
               Count::required_repeated},
              {"exclude-table", "SCHEMA.TABLE", "a table or pattern to leave out", nullptr, Count::repeated},
              {"state", "DIR", "where the values and the position are kept", nullptr, Count::required},
              {"sink", "-|PATH|URL", "stdout, a file to append to, kafka://LIST or postgresql://...", "-"},
              {"slot", "NAME", "the replication slot, created if missing", "detoast"},
              {"publication", "NAME", "the publication, created if missing", "detoast"},
              {"topic-prefix", "PREFIX", "starts each event's topic", "detoast"},
              {"snapshot", "initial|never", "whether to read the rows that a table already has", "initial"},
              {"exit-at-end", nullptr, "stop once all that was committed at the start is delivered"},
              {"standby", nullptr, "wait for the slot, and take over from the sink's position"},
              {"format", "json|avro", "avro needs a Kafka sink and --schema-registry", "json"},
              {"schemas", nullptr, "wrap JSON keys and values in Kafka Connect's schemas"},
              {"decimal-mode", "MODE", "how numeric and money go out: precise, double or string", "precise"},
              {"binary-mode", "MODE", "how bytea goes out: bytes, base64, base64-url-safe or hex", "bytes"},
              kafka_property_option,
              kafka_config_option,
              {"map", "SOURCE_TABLE=SINK_TABLE", "a table's name in a Postgres sink, if it differs", nullptr,
               Count::repeated},
              {"create-tables", nullptr, "create the tables that a Postgres sink lacks"},
          }))),
          nullptr,
          run_capture};
}

}  // namespace detoast::cli
