#include "connectors/kit/fit_settings.h"

namespace detoast {

void check_formats(const Arguments& arguments, const CaptureSettings& settings, const SinkType& sink) {
  const EventOptions& events = settings.events;
  const bool needs_registry = events.key.needs_registry() || events.value.needs_registry();
  const bool is_json = events.key.format == ConverterOptions::Format::json && events.value.format == events.key.format;
  if (!is_json && !sink.traits.takes_binary && events.follows_connector && !arguments.is_given("format")) {
    throw Error(ErrorKind::usage, "the connector's converters need a Kafka sink, or another broker",
                "Give --sink kafka://LIST, or --format json");
  }
  if (needs_registry != arguments.has("schema-registry") || (!is_json && !sink.traits.takes_binary)) {
    throw Error(ErrorKind::usage,
                "--format avro or protobuf and --schema-registry go together, with a Kafka sink or another broker, and "
                "without --schemas");
  }
}

void check_connector_fits(const std::string& type, const SourceType& source) {
  if (type == source.debezium_mapping->connector_name()) return;
  throw Error(ErrorKind::usage,
              "the connector is Debezium's for " + type + ", and --source is another kind of database",
              "Give --source the connector's database");
}

void fit_settings(CaptureSettings& settings, const Arguments& arguments, const SourceType& source,
                  const SinkTraits& sink) {
  EventOptions& events = settings.events;
  events.mapping = arguments.has("poll") ? source.polled_mapping : source.debezium_mapping;
  if (!settings.connector_type.empty() && !arguments.has("poll")) check_connector_fits(settings.connector_type, source);
  settings.is_for_tables = sink.applies_to_rows;
  if (settings.eventuate) settings.eventuate->has_json_keys = !sink.takes_binary;
  if (settings.prefers_raw_values && sink.takes_binary) events.key = events.value = {ConverterOptions::Format::raw};
  if (sink.takes_records) return;
  events.has_outbox_router = events.routes_every_table = false;
  settings.notices = {};
  settings.snapshot.queries.clear();
  events.columns.message_key.clear();
  events.skipped_operations.clear();
  events.skips_unchanged_rows = false;
  events.modes.unknown = UnknownTypes::text;
}

}  // namespace detoast
