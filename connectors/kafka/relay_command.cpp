#include "connectors/kafka/relay_command.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "connectors/kafka/client/kafka_options.h"
#include "connectors/kafka/relay/relay_sink.h"
#include "connectors/kafka/relay_to_tables.h"
#include "connectors/kit/debezium_input.h"
#include "connectors/kit/options/debezium_options.h"
#include "connectors/kit/options/offload_options.h"
#include "connectors/kit/options/pipeline_settings.h"
#include "connectors/kit/options/registry_options.h"
#include "statestore/ledger.h"
#include "statestore/request_folder.h"
#include "statestore/state_folder.h"

namespace detoast::kafka {
namespace {

/// One member of the group. It shares nothing with the others but the folder that its store is in.
struct Worker {
  Worker(const Program& program, const Arguments& arguments, const RelayOptions& options, LoopOptions loop_options,
         const StopFlag& stop)
      : loop(std::move(loop_options)),
        schemas(open_registry(arguments, stop)),
        offloader(open_offloader(arguments, stop)),
        input(program.connectors, arguments, options.decoder, loop, stop) {}

  /// Only the first worker has `requests`.
  LoopParts open(RelayOptions options, Store& store, Requests* requests, const StopFlag& stop) {
    options.schemas = schemas.get();
    if (requests != nullptr && input.database() != nullptr)
      options.found_input = [this](const std::string& topic) { input.database()->warn_of_topic(topic); };
    RelaySource& reader = source.emplace(std::move(options), store, requests, stop);
    return {
        reader, sink.emplace(reader, offloader.get()), store, stop, input.lookup(), nullptr, input.catalog(), nullptr,
        &reader};
  }

  LoopOptions loop;
  std::unique_ptr<registry::Registry> schemas;
  std::unique_ptr<Offloader> offloader;
  DebeziumInput input;
  std::optional<RelaySource> source;
  std::optional<RelaySink> sink;
};

RelayOptions relay_options(const Arguments& arguments, const PipelineSettings& settings) {
  const DecoderOptions decoder = decoder_options(arguments, read_connector(arguments));
  check_topic_options(arguments, decoder);
  const Error no_brokers(ErrorKind::usage, "--brokers LIST is missing", "See detoast relay --help");
  return {.properties = kafka_properties(arguments, arguments.text("brokers"), no_brokers),
          .names = TopicNames(arguments.texts("topic"), arguments.text("group"), arguments.text("suffix"),
                              arguments.has("sink") ? "" : settings.dead_letter),
          .decoder = decoder,
          .grace = arguments.duration("grace"),
          .release_after = arguments.duration("release-after"),
          .accept_gap = arguments.has("accept-gap"),
          .exit_at_end = arguments.has("exit-at-end"),
          .queue_bytes = settings.loop.batch_bytes,
          .output_queue_bytes = settings.output_queue_bytes()};
}

std::vector<Option> table_sink_options(const Connectors& connectors) {
  std::vector<Option> options = connectors.table_sink_options(&SinkType::options);
  std::ranges::copy(connectors.table_sink_options(&SinkType::access_options), std::back_inserter(options));
  return options;
}

int run_relay(const Program& program, const Arguments& arguments) {
  count_hangups();
  if (arguments.has("sink")) {
    PipelineSettings settings(arguments);
    settings.loop.stage.drop_superseded = settings.loop.sink_has_rows = true;
    return relay_to_tables(program, arguments, settings, relay_options(arguments, settings));
  }
  for (const Option& option : table_sink_options(program.connectors)) {
    if (arguments.has(option.name))
      throw Error(ErrorKind::usage, fmt::format("--{} needs --sink URL", option.name), "Give both or neither");
  }
  const std::size_t threads = arguments.count("threads", 1, max_stores);
  PipelineSettings settings(arguments, threads);
  settings.loop.stage.drop_superseded = true;
  // It must fit a changelog record, with its key.
  settings.loop.stage.max_value_bytes = max_record_bytes - mebibyte;
  settings.loop.has_timed_transactions = settings.loop.sink_streams = true;
  RelayOptions options = relay_options(arguments, settings);
  StopFlag stop(&stop_on_signals());

  // The folder outlasts the workers, but is made only once they have found the options sound.
  std::optional<StateFolder> folder;
  std::deque<Worker> workers;
  while (workers.size() < threads) workers.emplace_back(program, arguments, options, settings.loop, stop);
  // librdkafka's queues take a part of the cache's share, and the changelog makes up for what a power cut loses.
  folder.emplace(arguments.text("state"), std::string(relay_pipeline) + options.names.group(),
                 RocksOptions{.cache_bytes = settings.cache_bytes * 2 / 3,
                              .durability = Durability::unsynced,
                              .stores = threads,
                              .max_buffers_bytes = settings.max_buffers_bytes()});
  RequestFolder requests(arguments.text("state"));
  Ledger ledger(arguments.text("state"));
  options.record_creation = [&](const std::string& entry) { ledger.add(entry); };
  std::vector<LoopParts> parts;
  parts.reserve(threads);
  for (std::size_t i = 0; i < threads; ++i)
    parts.push_back(workers[i].open(options, folder->store(i), i == 0 ? &requests : nullptr, stop));
  return program.run_workers(parts, stop, workers.front().loop, arguments);
}

}  // namespace

Command relay_command(const Program& program) {
  using Count = Option::Count;
  std::vector<Option> options{
      {"brokers", "LIST", "the Kafka cluster, as HOST:PORT,HOST:PORT"},
      {"topic", "NAME|^REGEX", "the topics to read", nullptr, Count::required_repeated},
      {"state", "DIR", "this instance's copy of the values", nullptr, Count::required},
      {"sink", "URL", "a database to apply the events to, in place of the output topics"},
      {"group", "ID", "instances in one group share the partitions", "detoast"},
      {"suffix", "TEXT", "what an output topic's name adds to its input's", ".enriched"},
      {"threads", "N", "how many workers share this instance's partitions and --memory, up to 64", "1"},
      kafka_property_option,
      kafka_config_option,
      kafka_token_option,
      connector_option,
      row_key_option,
      null_is_unchanged_option,
      {"grace", "TIME", "how much later than its create a key change's delete may reach Kafka", "5s"},
      {"release-after", "TIME", "how long to keep the state of a partition that has moved away", "10m"},
      {"exit-at-end", nullptr, "stop once the group has relayed all that the topics held at the start"},
      lookup_source_option,
      offload_option,
      offload_above_option,
  };
  std::ranges::copy(table_sink_options(program.connectors), std::back_inserter(options));
  return {"relay",
          "Copy Debezium topics to TOPIC.enriched with whole rows, or into a database, exactly once.",
          "--brokers LIST --topic NAME|^REGEX... --state DIR [OPTION...]",
          "detoast relay --brokers localhost:9092 --topic '^shop\\.public\\.' --state ./state",
          with_pipeline_options(with_admin_options(with_registry_options(options))),
          nullptr,
          [&program](const Arguments& arguments) { return run_relay(program, arguments); }};
}

}  // namespace detoast::kafka
