#include "cli/capture_sink.h"

#include <fmt/core.h>
#include <unistd.h>

#include "cli/kafka_options.h"
#include "cli/registry_options.h"
#include "connectors/kafka/record_sink.h"
#include "connectors/ndjson/record_line_sink.h"
#include "connectors/postgres/events/avro_format.h"
#include "connectors/postgres/sink/postgres_sink.h"

namespace detoast::cli {
namespace {

postgres::EventOptions event_options(const Arguments& arguments, const PipelineSettings& settings) {
  const postgres::ValueModes modes{
      static_cast<postgres::DecimalMode>(arguments.choice("decimal-mode", {"precise", "double", "string"})),
      static_cast<postgres::BinaryMode>(arguments.choice("binary-mode", {"bytes", "base64", "base64-url-safe", "hex"})),
      arguments.has("schemas")};
  return {arguments.text("topic-prefix"), settings.markers, modes};
}

void allow_only_if(bool is_useful, const Arguments& arguments, std::initializer_list<const char*> options,
                   const char* sinks) {
  for (const char* option : options) {
    if (is_useful || !arguments.has(option)) continue;
    throw Error(ErrorKind::usage, fmt::format("--{} needs {}", option, sinks), "Leave it out, or change --sink");
  }
}

bool is_surely_a_path(const std::string& sink) { return sink.starts_with("./") || access(sink.c_str(), F_OK) == 0; }

bool is_host_and_port(const std::string& sink) {
  const std::size_t colon = sink.rfind(':');
  const bool ends_in_port = colon != std::string::npos && colon + 1 < sink.size() &&
                            sink.find_first_not_of("0123456789", colon + 1) == std::string::npos;
  return ends_in_port && sink.find('/') == std::string::npos && !is_surely_a_path(sink);
}

}  // namespace

std::vector<std::string> topics_of(const postgres::CapturePlan& plan, const std::string& prefix) {
  std::vector<std::string> topics;
  std::map<std::string, std::string> tables;
  for (const postgres::CatalogTable& table : plan.tables) {
    const std::string& topic = topics.emplace_back(postgres::TableIdentity({}, table.schema, table.name, prefix).topic);
    if (tables.emplace(topic, table.label()).second) continue;
    throw Error(
        ErrorKind::usage,
        fmt::format("{} and {} would share the topic {}, and so their keys", tables[topic], table.label(), topic),
        "Rename one, or capture it with another --slot and --topic-prefix");
  }
  return topics;
}

bool is_libpq_string(const std::string& sink) {
  const auto has = [&](std::string_view part) { return sink.find(part) != std::string::npos; };
  return (has("dbname=") || has("host=") || has("password=") || has("service=")) && !is_surely_a_path(sink);
}

SinkKind sink_kind(const std::string& sink) {
  if (is_kafka_url(sink)) return SinkKind::kafka;
  if (is_postgres_url(sink)) return SinkKind::postgres;
  if (sink.find("://") != std::string::npos) {
    throw Error(ErrorKind::usage, "--sink is a URL of an unknown kind",
                "Give it -, a path, kafka://LIST or postgresql://...");
  }
  if (is_libpq_string(sink) || is_host_and_port(sink)) {
    throw Error(
        ErrorKind::usage, "--sink looks like a server's address, but would be taken for a file",
        "Write it as kafka://LIST or postgresql://USER@HOST/DATABASE. For a file of that name, put ./ before it");
  }
  return SinkKind::lines;
}

void check_sink_options(SinkKind kind, const Arguments& arguments) {
  // check also uses them for relay's topics.
  if (!arguments.has("brokers") && !arguments.has("topic"))
    allow_only_if(kind == SinkKind::kafka, arguments, {"kafka-property", "kafka-config", "schema-registry"},
                  "a Kafka sink");
  allow_only_if(kind == SinkKind::postgres, arguments, {"map", "create-tables"}, "a Postgres sink");
  allow_only_if(kind != SinkKind::postgres, arguments, {"schemas"}, "a sink that takes events");
  allow_only_if(kind != SinkKind::lines, arguments, {"standby"}, "a Kafka or Postgres sink, which keeps the position");
}

kafka::Properties kafka_sink_properties(const Arguments& arguments) {
  kafka::Properties properties = kafka_properties(arguments, brokers_in(arguments.text("sink")), unfit_kafka_url());
  kafka::check_sink_properties(properties);
  return properties;
}

SinkKind sink_kind(const Arguments& arguments) {
  const SinkKind kind = sink_kind(arguments.text("sink"));
  const bool is_avro = arguments.choice("format", {"json", "avro"}) == 1;
  if (is_avro != arguments.has("schema-registry") ||
      (is_avro && (kind != SinkKind::kafka || arguments.has("schemas")))) {
    throw Error(ErrorKind::usage,
                "--format avro and --schema-registry go together, with a Kafka sink and without --schemas");
  }
  check_sink_options(kind, arguments);
  return kind;
}

CaptureSink::CaptureSink(const Arguments& arguments, const PipelineSettings& settings,
                         const postgres::CapturePlan& plan, WillMake will_make, const StopFlag& stop)
    : will_make_(std::move(will_make)),
      events_(event_options(arguments, settings)),
      registry_(open_registry(arguments, stop)),
      encoder_(events_, registry_ ? std::make_unique<postgres::AvroFormat>(events_, *registry_) : nullptr),
      fallback_(postgres::without_schemas(events_)) {
  const SinkKind kind = sink_kind(arguments);
  if (kind == SinkKind::kafka) {
    open_kafka(arguments, settings, plan, stop);
    return;
  }
  if (kind == SinkKind::lines) output_ = LineOutput::open(arguments.text("sink"), stop);
  dead_letter_output_ = settings.open_dead_letters();
  if (dead_letter_output_) dead_letters_ = std::make_unique<RecordLineSink>(fallback_, *dead_letter_output_, nullptr);
  if (output_) {
    sink_ = std::make_unique<RecordLineSink>(encoder_, *output_, dead_letters_.get());
    return;
  }
  postgres::SinkOptions options{arguments.text("sink"), arguments.texts("map"), arguments.has("create-tables")};
  auto sink = std::make_unique<postgres::PostgresSink>(std::move(options), plan, dead_letters_.get(), stop);
  check_ = [made = sink.get()] { made->check(); };
  sink_ = std::move(sink);
}

void CaptureSink::open_kafka(const Arguments& arguments, const PipelineSettings& settings,
                             const postgres::CapturePlan& plan, const StopFlag& stop) {
  kafka::RecordSinkOptions options{kafka_sink_properties(arguments), settings.dead_letter};
  options.will_make = will_make_;
  options.topics = [&plan, prefix = events_.connector] {
    return kafka::SinkTopics{plan.pipeline(), topics_of(plan, prefix)};
  };
  auto sink = std::make_unique<kafka::RecordSink>(std::move(options), encoder_, fallback_, stop);
  check_ = [made = sink.get()] { made->check(); };
  sink_ = std::move(sink);
}

}  // namespace detoast::cli
