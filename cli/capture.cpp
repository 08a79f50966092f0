#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/run_pipeline.h"
#include "connectors/all.h"
#include "connectors/kit/lines/record_line_sink.h"
#include "connectors/kit/options/pipeline_settings.h"
#include "connectors/kit/options/registry_options.h"
#include "formats/debezium/encode/avro_format.h"
#include "formats/debezium/encode/envelope_encoder.h"
#include "processor/base/log.h"
#include "statestore/ledger.h"
#include "statestore/request_folder.h"
#include "statestore/state_folder.h"

namespace detoast::cli {
namespace {

constexpr std::size_t max_readers = 32;

const SinkType& choose_sink(const Arguments& arguments) {
  const SinkType& sink = all_connectors().sink_for(arguments.text("sink"));
  const bool is_avro = arguments.choice("format", {"json", "avro"}) == 1;
  if (is_avro != arguments.has("schema-registry") ||
      (is_avro && (!sink.traits.takes_avro || arguments.has("schemas")))) {
    throw Error(ErrorKind::usage,
                "--format avro and --schema-registry go together, with a Kafka sink and without --schemas");
  }
  all_connectors().check_sink_options(sink, arguments);
  for (const char* option : {"topic-prefix", "decimal-mode", "binary-mode"}) {
    if (!sink.traits.takes_records && !arguments.has("dead-letter") && arguments.is_given(option))
      log::warn(fmt::format("--{} has no effect with a {} sink, which takes no events", option, sink.title));
  }
  return sink;
}

EventOptions event_options(const Arguments& arguments, const DebeziumMapping& mapping, const Markers& markers) {
  const ValueModes modes{
      static_cast<DecimalMode>(arguments.choice("decimal-mode", {"precise", "double", "string"})),
      static_cast<BinaryMode>(arguments.choice("binary-mode", {"bytes", "base64", "base64-url-safe", "hex"})),
      arguments.has("schemas")};
  return {&mapping, arguments.text("topic-prefix"), markers, modes};
}

int run_capture(const Arguments& arguments) {
  PipelineSettings settings(arguments);
  const SinkType& sink_type = choose_sink(arguments);
  settings.loop.has_timed_transactions = sink_type.traits.has_timed_transactions;
  settings.loop.sink_streams = sink_type.traits.streams;
  settings.loop.waits_to_start = arguments.has("standby");
  const StopFlag& stop = stop_on_signals();

  std::optional<Ledger> ledger;
  const RecordCreation record_creation = [&](const std::string& entry) { ledger.value().add(entry); };
  const auto record_position = [&](const CapturePlan& plan) {
    if (sink_type.traits.stores_position) record_creation(fmt::format("{} {}", sink_type.name, plan.pipeline));
  };
  const std::size_t readers = arguments.count("threads", 1, max_readers);
  const std::size_t chunk_bytes = std::min(settings.loop.batch_bytes / 2, 2 * settings.loop.batch_bytes / readers);
  const CaptureSetup setup{arguments, stop, sink_type.traits, chunk_bytes, readers, record_creation, record_position};
  // The folder's lock outlasts the source, so that the next run finds that free.
  std::optional<StateFolder> folder;
  const std::unique_ptr<Capture> capture = all_connectors().source_for(arguments.text("source")).prepare_capture(setup);

  // The lock comes first: mending the sink is safe only once no other run can be writing to it.
  folder.emplace(arguments.text("state"), capture->pipeline(),
                 RocksOptions{.cache_bytes = settings.cache_bytes, .max_buffers_bytes = settings.max_buffers_bytes()});
  RequestFolder requests(arguments.text("state"));
  ledger.emplace(arguments.text("state"));

  const EventOptions events = event_options(arguments, capture->debezium_mapping(), settings.markers);
  const std::unique_ptr<registry::Registry> registry = open_registry(arguments, stop);
  EnvelopeEncoder encoder(events, registry ? std::make_unique<AvroFormat>(events, *registry) : nullptr);
  EnvelopeEncoder plain_encoder(without_schemas(events));
  std::optional<RecordLineSink> dead_letters;
  const auto open_dead_letter_file = [&]() -> Sink* {
    std::optional<LineOutput> file = settings.open_dead_letters();
    return file ? &dead_letters.emplace(plain_encoder, std::move(*file), nullptr) : nullptr;
  };
  const std::unique_ptr<Sink> sink =
      sink_type.open({arguments, stop, capture->plan(), encoder, plain_encoder, open_dead_letter_file, record_creation,
                      settings.output_queue_bytes()});
  // A mistake must show now, not when it is time to take over.
  if (arguments.has("standby")) {
    capture->check();
    sink->check();
  }

  MonitorOptions watching{.takes_backfills = true, .writes_to_stdout = arguments.text("sink") == "-"};
  watching.probe = [&](Probes& probes, const StopFlag& closing) { capture->probe(probes, closing); };
  return run_pipeline({.source = capture->source(),
                       .sink = *sink,
                       .store = folder->store(),
                       .stop = stop,
                       .lookup = arguments.has("no-lookup") ? nullptr : &capture->lookup(),
                       .requests = &requests,
                       .backfills = &capture->backfills()},
                      settings.loop, arguments, std::move(watching));
}

std::vector<Option> capture_options() {
  using Count = Option::Count;
  static const std::string sink_help = all_connectors().sink_forms();
  std::vector<Option> options{
      {"source", "DSN", "the Postgres database, as a libpq connection string or URI", nullptr, Count::required},
      {"table", "SCHEMA.TABLE", "a table to capture, or a pattern such as public.*", nullptr, Count::required_repeated},
      {"exclude-table", "SCHEMA.TABLE", "a table or pattern to leave out", nullptr, Count::repeated},
      {"state", "DIR", "where the values and the position are kept", nullptr, Count::required},
      {"sink", "-|PATH|URL", sink_help.c_str(), "-"},
  };
  const auto add = [&](const std::vector<Option>& more) { options.insert(options.end(), more.begin(), more.end()); };
  for (const SourceType* source : all_connectors().sources()) add(source->options);
  add({
      {"topic-prefix", "PREFIX", "starts each event's topic", "detoast"},
      {"snapshot", "initial|never", "whether to read the rows that a table already has", "initial"},
      {"threads", "N", "how many tables a snapshot or a backfill reads at once, up to 32", "1"},
      {"exit-at-end", nullptr, "stop once all that was committed at the start is delivered"},
      {"standby", nullptr, "wait for the slot, and take over from the sink's position"},
      {"format", "json|avro", "avro needs a Kafka sink and --schema-registry", "json"},
      {"schemas", nullptr, "wrap JSON keys and values in Kafka Connect's schemas"},
      {"decimal-mode", "MODE", "how numeric and money go out: precise, double or string", "precise"},
      {"binary-mode", "MODE", "how bytea goes out: bytes, base64, base64-url-safe or hex", "bytes"},
  });
  for (const SinkType* sink : all_connectors().sinks()) {
    add(sink->access_options);
    add(sink->options);
  }
  return options;
}

}  // namespace

Command capture_command() {
  return {"capture",
          "Read tables from Postgres and send their changes, with whole rows, to Kafka, Postgres or a file.",
          "--source DSN --table SCHEMA.TABLE... --state DIR [OPTION...]",
          "detoast capture --source postgresql://app@localhost/shop --table public.products --state ./state",
          with_pipeline_options(with_admin_options(with_registry_options(capture_options()))),
          nullptr,
          run_capture};
}

}  // namespace detoast::cli
