#include "connectors/kafka/sink/capture_sink.h"

#include "connectors/kafka/client/kafka_options.h"
#include "connectors/kafka/sink/record_sink.h"

namespace detoast::kafka {

Properties sink_properties(const Arguments& arguments) {
  Properties properties = kafka_properties(arguments, brokers_in(arguments.text("sink")), unfit_kafka_url());
  check_sink_properties(properties);
  return properties;
}

std::unique_ptr<Sink> open_sink(const SinkSetup& setup) {
  RecordSinkOptions options{sink_properties(setup.arguments), setup.arguments.text("dead-letter")};
  options.record_creation = setup.record_creation;
  options.queue_bytes = setup.queue_bytes;
  return std::make_unique<RecordSink>(std::move(options), setup.plan, setup.encoder, setup.dead_letter_encoder,
                                      setup.stop);
}

}  // namespace detoast::kafka
