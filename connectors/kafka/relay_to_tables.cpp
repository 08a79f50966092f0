#include "connectors/kafka/relay_to_tables.h"

#include <fmt/core.h>

#include "connectors/kafka/tables/dead_letter_file.h"
#include "connectors/kafka/tables/topic_sink.h"
#include "connectors/kit/debezium_input.h"
#include "connectors/kit/options/registry_options.h"
#include "processor/base/log.h"
#include "statestore/ledger.h"
#include "statestore/request_folder.h"
#include "statestore/state_folder.h"

namespace detoast::kafka {

int relay_to_tables(const Program& program, const Arguments& arguments, PipelineSettings settings,
                    RelayOptions options) {
  const SinkType& sink_type = program.connectors.table_sink_for(arguments.text("sink"));
  program.connectors.check_sink_options(sink_type, arguments);
  for (const char* name : {"suffix", "threads", "release-after", "keep-extra-rows"}) {
    if (arguments.is_given(name)) log::warn(fmt::format("--{} has no effect with relay --sink", name));
  }
  if (sink_type.traits.needs_half_the_memory) settings.leave_half_to_sink();
  const std::string group = options.names.group();
  check_topic_name(group, "--group", "With --sink, it names the pipeline there");
  const TableOptions table_options(arguments, *sink_type.dialect);
  const StopFlag& stop = stop_on_signals();
  const std::unique_ptr<registry::Registry> schemas = open_registry(arguments, stop);
  DebeziumInput input(program.connectors, arguments, options.decoder, settings.loop, stop);
  SourceDatabase* const database = input.database();
  options.schemas = schemas.get();
  if (database != nullptr) options.found_input = std::bind_front(&SourceDatabase::warn_of_topic, database);

  // The topics make up for what a power cut loses.
  StateFolder folder(arguments.text("state"), std::string(table_relay_pipeline) + group,
                     {.cache_bytes = settings.cache_bytes * 2 / 3,
                      .durability = Durability::unsynced,
                      .max_buffers_bytes = settings.max_buffers_bytes()});
  RequestFolder requests(arguments.text("state"));
  const CapturePlan plan{.pipeline = "relay." + group,
                         .definitions = database != nullptr ? database->definitions() : nullptr,
                         .reads_topics = true};
  Ledger(arguments.text("state")).add(fmt::format("{} {}", sink_type.name, plan.pipeline));
  std::optional<DeadLetterFile> dead_letters;
  if (std::optional<LineOutput> file = settings.open_dead_letters()) dead_letters.emplace(std::move(*file));

  const std::shared_ptr<const DebeziumConfig> connector = options.decoder.connector;
  TopicSource source(std::move(options), folder.store(), requests, stop);
  TableSink table_sink(*sink_type.dialect, table_options, plan, dead_letters ? &*dead_letters : nullptr, stop);
  // Whatever database a topic is from, its Connect schemas say what its values are.
  TopicTables tables(*program.connectors.source_for({}).debezium_mapping, connector.get(), plan, table_sink);
  TopicSink sink(source, table_sink, tables, connector.get());
  return program.run_pipeline({.source = source,
                               .sink = sink,
                               .store = folder.store(),
                               .stop = stop,
                               .lookup = input.lookup(),
                               .catalog = input.catalog(),
                               .waiting = &source},
                              settings.loop, arguments, {});
}

}  // namespace detoast::kafka
