#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/run_pipeline.h"
#include "cli/table_reload.h"
#include "connectors/all.h"
#include "connectors/kit/fit_settings.h"
#include "connectors/kit/lines/record_line_sink.h"
#include "connectors/kit/options/capture_options.h"
#include "connectors/kit/options/offload_options.h"
#include "connectors/kit/options/outbox_options.h"
#include "connectors/kit/options/pipeline_settings.h"
#include "connectors/kit/options/registry_options.h"
#include "connectors/kit/poll/polling.h"
#include "connectors/kit/shape/notice_source.h"
#include "connectors/kit/shape/outbox_source.h"
#include "connectors/kit/shape/shaped_plan.h"
#include "connectors/kit/shape/shaped_source.h"
#include "formats/debezium/encode/envelope_encoder.h"
#include "formats/outbox/eventuate_encoder.h"
#include "processor/base/joined.h"
#include "processor/base/log.h"
#include "statestore/ledger.h"
#include "statestore/request_folder.h"
#include "statestore/state_folder.h"

namespace detoast::cli {
namespace {

constexpr std::size_t max_readers = 32;

void warn_of_idle_settings(const Arguments& arguments, const CaptureSettings& settings, const SinkType& sink) {
  for (const Caveat& caveat : settings.caveats) log::warn(caveat.problem + ". " + caveat.fix);
  std::vector<std::string> idle;
  for (const SettingVerdict& verdict : settings.verdicts) {
    if (verdict.kind == SettingVerdict::Kind::without_effect && verdict.name != "name") idle.push_back(verdict.name);
  }
  if (!idle.empty())
    log::info(fmt::format("these settings have no effect here, and detoast check says why: {}", joined(idle, ", ")));
  if (sink.traits.takes_records) return;
  if (arguments.has("connector"))
    log::warn(fmt::format(
        "the {} sink takes no events, so of the connector's settings only those for tables and columns count",
        sink.title));
  for (const Option& option : event_options()) {
    if (arguments.is_given(option.name) && !arguments.has("dead-letter"))
      log::warn(fmt::format("--{} has no effect with the {} sink, which takes no events", option.name, sink.title));
  }
}

void warn_of_idle_options(const Arguments& arguments, const SourceType& source) {
  for (const SourceType* other : all_connectors().sources()) {
    for (const Option& option : other->options) {
      if (other != &source && arguments.is_given(option.name))
        log::warn(fmt::format("--{} has no effect with this kind of source", option.name));
    }
  }
}

/// The settings, and the arguments as those complete them.
std::pair<CaptureSettings, Arguments> read_capture(const Arguments& given) {
  const auto need = [](const char* option) {
    throw Error(ErrorKind::usage, fmt::format("{} is missing", option),
                "Give it or --connector. See detoast capture --help");
  };
  if (!given.has("connector") && !given.has("source")) need("--source DSN");
  if (!given.has("connector") && !given.has("table") && default_outbox_table(given).empty())
    need("--table SCHEMA.TABLE");
  CaptureSettings settings = capture_settings(given);
  refuse_unsupported(settings);
  Arguments arguments = completed_by(settings, given);
  if (!arguments.has("source")) throw Error(ErrorKind::usage, "the connector names no database", "Give --source DSN");
  const SinkType& sink = all_connectors().sink_for(arguments.text("sink"));
  check_formats(arguments, settings, sink);
  all_connectors().check_sink_options(sink, arguments);
  warn_of_idle_settings(arguments, settings, sink);
  const SourceType& source = all_connectors().source_for(arguments.text("source"));
  warn_of_idle_options(arguments, source);
  fit_settings(settings, arguments, source, sink.traits);
  return {std::move(settings), std::move(arguments)};
}

std::optional<Parking> parking_for(const Arguments& arguments) {
  const bool parks = arguments.choice("on-table-error", {"stop", "park"}) == 1;
  if (parks && arguments.has("keep-extra-rows")) {
    throw Error(ErrorKind::usage,
                "with --keep-extra-rows, the sink would keep the rows that are deleted while a table is parked",
                "Leave out that or --on-table-error park");
  }
  if (parks) return Parking(arguments.duration("retry-parked"));
  if (arguments.is_given("retry-parked")) log::warn("--retry-parked has no effect without --on-table-error park");
  return std::nullopt;
}

int run_capture(const CaptureSettings& wanted, const Arguments& arguments, TableReload reload) {
  PipelineSettings settings(arguments);
  std::optional<Parking> parking = parking_for(arguments);
  settings.loop.splits_values = true;
  const SinkType& sink_type = all_connectors().sink_for(arguments.text("sink"));
  settings.loop.has_timed_transactions = sink_type.traits.has_timed_transactions;
  settings.loop.sink_streams = sink_type.traits.streams;
  settings.loop.sink_has_rows = sink_type.traits.applies_to_rows;
  if (sink_type.traits.needs_half_the_memory) settings.leave_half_to_sink();
  settings.loop.waits_to_start = arguments.has("standby");
  const StopFlag& stop = stop_on_signals();

  std::optional<Ledger> ledger;
  const RecordCreation record_creation = [&](const std::string& entry) { ledger.value().add(entry); };
  const auto has_made = [&](const std::string& entry) { return ledger.value().entries().contains(entry); };
  CapturePlan plan;
  SchemaBoard schemas;
  const auto take_plan = [&](const CapturePlan& found) {
    plan = shape_plan(found, wanted);
    schemas.post(plan);
    for (const Caveat& caveat : shape_caveats(found, wanted)) log::warn_once(caveat.problem + ". " + caveat.fix);
    if (sink_type.traits.stores_position) record_creation(fmt::format("{} {}", sink_type.name, plan.pipeline));
  };
  const std::size_t readers = arguments.count("threads", 1, max_readers);
  const std::size_t chunk_bytes = std::min(settings.loop.batch_bytes / 2, 2 * settings.loop.batch_bytes / readers);
  ReadSinkKeys read_sink_keys;
  const CaptureSetup setup{arguments,
                           wanted,
                           stop,
                           sink_type.traits,
                           chunk_bytes,
                           readers,
                           record_creation,
                           has_made,
                           take_plan,
                           std::ref(read_sink_keys),
                           parking ? &*parking : nullptr,
                           [&] { return reload.read(); }};
  // The folder's lock outlasts the source, so that the next run finds that free.
  std::optional<StateFolder> folder;
  const bool polls = arguments.has("poll");
  const SourceType& source_type = all_connectors().source_for(arguments.text("source"));
  const std::unique_ptr<Capture> capture =
      polls ? prepare_polling(setup, source_type) : source_type.prepare_capture(setup);

  // The lock comes first: mending the sink is safe only once no other run can be writing to it.
  folder.emplace(arguments.text("state"), capture->pipeline(),
                 RocksOptions{.cache_bytes = settings.cache_bytes, .max_buffers_bytes = settings.max_buffers_bytes()});
  RequestFolder requests(arguments.text("state"));
  ledger.emplace(arguments.text("state"));

  const std::unique_ptr<registry::Registry> registry = open_registry(arguments, stop, wanted.registry);
  const std::unique_ptr<Offloader> offloader = open_offloader(arguments, stop);
  std::unique_ptr<RecordEncoder> encoder =
      std::make_unique<EnvelopeEncoder>(wanted.events, registry.get(), offloader.get());
  if (wanted.eventuate) encoder = std::make_unique<EventuateEncoder>(*wanted.eventuate);
  EnvelopeEncoder plain_encoder(wanted.events.as_plain_json(), nullptr, offloader.get());
  std::optional<RecordLineSink> dead_letters;
  const auto open_dead_letter_file = [&]() -> Sink* {
    std::optional<LineOutput> file = settings.open_dead_letters();
    return file ? &dead_letters.emplace(plain_encoder, std::move(*file), nullptr) : nullptr;
  };
  const std::unique_ptr<Sink> sink =
      sink_type.open({arguments, stop, plan, *encoder, plain_encoder, open_dead_letter_file, record_creation,
                      settings.output_queue_bytes(), read_sink_keys, has_made});
  // A mistake must show now, not when it is time to take over.
  if (arguments.has("standby")) {
    capture->check();
    sink->check();
  }

  MonitorOptions watching{.schemas = &schemas,
                          .takes_backfills = capture->backfills() != nullptr,
                          .writes_to_stdout = arguments.text("sink") == "-"};
  watching.probe = [&](Probes& probes, const StopFlag& closing) { capture->probe(probes, closing); };
  if (parking) watching.check_end = [&] { parking->check_empty(); };
  ShapedSource shaped(capture->source(), capture->lookup(), wanted.events);
  OutboxSource routed(shaped, wanted, plan);
  NoticeSource source(routed, wanted, [&](const std::string& sql) { capture->run_statement(sql); });
  return run_pipeline({.source = source,
                       .sink = *sink,
                       .store = folder->store(),
                       .stop = stop,
                       .lookup = arguments.has("no-lookup") || capture->lookup() == nullptr ? nullptr : &shaped,
                       .requests = &requests,
                       .backfills = capture->backfills()},
                      settings.loop, arguments, watching);
}

std::vector<Option> capture_options() {
  using Count = Option::Count;
  static const std::string sink_help = all_connectors().sink_forms();
  std::vector<Option> options{
      {"source", "DSN", "the database: a libpq connection string or URI, or mysql://USER@HOST:PORT/DATABASE"},
      {"table", "SCHEMA.TABLE", "a table to capture, or a pattern such as public.*", nullptr, Count::repeated},
      {"exclude-table", "SCHEMA.TABLE", "a table or pattern to leave out", nullptr, Count::repeated},
      {"connector", "FILE", "a Debezium connector whose place to take: its tables, slot, topics and events"},
      {"state", "DIR", "where the values and the position are kept", nullptr, Count::required},
      {"sink", "-|PATH|URL", sink_help.c_str(), "-"},
  };
  const auto add = [&](const std::vector<Option>& more) { options.insert(options.end(), more.begin(), more.end()); };
  for (const SourceType* source : all_connectors().sources()) add(source->options);
  add(row_options());
  add({
      {"threads", "N", "how many tables a snapshot or a backfill reads at once, up to 32", "1"},
      {"exit-at-end", nullptr, "stop once all that was committed at the start is delivered"},
      {"on-table-error", "stop|park", "what happens when one table's events cannot be delivered", "stop"},
      {"retry-parked", "TIME", "how soon a parked table is first tried again; 0 is never", "1m"},
      {"standby", nullptr, "wait while another process runs this pipeline, and take over where that has stopped"},
  });
  add(event_options());
  add(outbox_options());
  add({offload_option, offload_above_option});
  add(all_connectors().sink_options(&SinkType::access_options));
  add(all_connectors().sink_options(&SinkType::options));
  return options;
}

}  // namespace

Command capture_command() {
  return {
      "capture",
      "Read tables from Postgres or MySQL and send their changes, with whole rows, to a broker, a database or a file.",
      "(--source DSN --table SCHEMA.TABLE... | --connector FILE) --state DIR [OPTION...]",
      "detoast capture --source postgresql://app@localhost/shop --table public.products --state ./state",
      with_pipeline_options(with_admin_options(with_registry_options(capture_options()))),
      nullptr,
      [](const Arguments& given) {
        count_hangups();
        const auto [settings, arguments] = read_capture(given);
        return run_capture(settings, arguments, TableReload(given));
      }};
}

}  // namespace detoast::cli
