#include "connectors/kafka/sink/capture_sink.h"

#include <fmt/core.h>

#include "connectors/kafka/client/kafka_options.h"
#include "connectors/kafka/sink/record_sink.h"

namespace detoast::kafka {

Properties sink_properties(const Arguments& arguments) {
  Properties properties = kafka_properties(arguments, brokers_in(arguments.text("sink")), unfit_kafka_url());
  check_sink_properties(properties);
  return properties;
}

std::vector<std::string> topics_of(const CapturePlan& plan) {
  std::vector<std::string> topics;
  std::map<std::string, std::string> tables;
  for (const PlannedTable& table : plan.tables) {
    const std::string& topic = table.topic;
    if (!topic.empty() && !tables.contains(topic)) topics.push_back(topic);
    if (tables.emplace(topic, table.identity.label).second || !table.has_own_topic) continue;
    throw Error(ErrorKind::usage,
                fmt::format("{} and {} would share the topic {}, and so their keys", tables[topic],
                            table.identity.label, topic),
                "Rename one, or capture it with another --slot and --topic-prefix");
  }
  return topics;
}

std::unique_ptr<Sink> open_sink(const SinkSetup& setup) {
  RecordSinkOptions options{sink_properties(setup.arguments), setup.arguments.text("dead-letter")};
  options.record_creation = setup.record_creation;
  options.queue_bytes = setup.queue_bytes;
  options.topic_rules = setup.topic_rules;
  options.topics = [&plan = setup.plan] { return SinkTopics{plan.pipeline, topics_of(plan)}; };
  return std::make_unique<RecordSink>(std::move(options), setup.encoder, setup.dead_letter_encoder, setup.stop);
}

}  // namespace detoast::kafka
