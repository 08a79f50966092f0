#include "connectors/kafka/check/topic_checks.h"
#include "connectors/kafka/client/kafka_options.h"
#include "connectors/kafka/cutover_command.h"
#include "connectors/kafka/relay/local_state.h"
#include "connectors/kafka/relay_command.h"
#include "connectors/kafka/sink/capture_sink.h"
#include "connectors/kafka/teardown.h"

namespace detoast {

Connector kafka_connector() {
  return {
      .sink = SinkType{.name = "kafka",
                       .title = "Kafka",
                       .schemes = {"kafka"},
                       .address_form = "kafka://LIST",
                       .traits = {.stores_position = true,
                                  .takes_records = true,
                                  .takes_binary = true,
                                  .has_timed_transactions = true,
                                  .streams = true},
                       .access_options = {kafka::kafka_property_option, kafka::kafka_config_option,
                                          kafka::kafka_token_option},
                       .options = {{"topic-setting", "NAME=VALUE",
                                    "for new topics: partitions, replication.factor or a topic's config", nullptr,
                                    Option::Count::repeated}},
                       .open = kafka::open_sink,
                       .check = kafka::check_sink,
                       .find_removals = kafka::find_sink_removals},
      .pipeline = PipelineType{.prefix = kafka::relay_pipeline,
                               .find_removals = kafka::find_relay_removals,
                               .recency = kafka::recency_of},
      .commands =
          [](const Program& program) { return std::vector{kafka::relay_command(program), kafka::cutover_command()}; },
      .check_topics = kafka::check_topics};
}

}  // namespace detoast
