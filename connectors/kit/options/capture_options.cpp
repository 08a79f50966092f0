#include "connectors/kit/options/capture_options.h"

#include <fmt/core.h>

#include <algorithm>

#include "connectors/kit/options/column_options.h"
#include "connectors/kit/options/debezium_options.h"
#include "connectors/kit/options/outbox_options.h"
#include "connectors/kit/options/table_choice.h"
#include "processor/base/joined.h"

namespace detoast {
namespace {

using Count = Option::Count;

/// The two sides of a value that must have an = in it.
std::pair<std::string, std::string> split_option(const Arguments& arguments, const std::string& name,
                                                 const std::string& value, bool at_last = false) {
  const std::size_t equals = at_last ? value.rfind('=') : value.find('=');
  if (equals != std::string::npos && equals > 0) return {value.substr(0, equals), value.substr(equals + 1)};
  throw Error(ErrorKind::usage, arguments.shown(name) + " lacks a name and an =", "See detoast capture --help");
}

void add_to_list(ConnectorSettings& settings, const std::string& name, const std::string& entry) {
  std::string& list = settings[name];
  list.append(list.empty() ? "" : ",") += entry;
}

void overlay_converters(const Arguments& arguments, ConnectorSettings& settings) {
  if (!arguments.is_given("format") && !arguments.has("schemas")) return;
  const std::size_t format = arguments.choice("format", {"json", "avro", "protobuf"});
  if (format > 0 && arguments.has("schemas"))
    throw Error(ErrorKind::usage,
                "--format avro or protobuf and --schema-registry go together, with a Kafka sink or another broker, and "
                "without --schemas");
  for (const std::string name : {"key.converter", "value.converter"}) {
    std::erase_if(settings, [&](const auto& entry) { return entry.first.starts_with(name); });
    settings[name] = format == 0   ? "JsonConverter"
                     : format == 1 ? "io.confluent.connect.avro.AvroConverter"
                                   : "io.confluent.connect.protobuf.ProtobufConverter";
    if (format == 0) settings[name + ".schemas.enable"] = arguments.has("schemas") ? "true" : "false";
    if (format == 2) settings[name + ".optional.for.nullables"] = "true";
  }
}

void overlay_transforms(const Arguments& arguments, ConnectorSettings& settings) {
  if (arguments.has("flatten")) {
    add_to_list(settings, "transforms", "flatten");
    settings["transforms.flatten.type"] = "ExtractNewRecordState";
  }
  int number = 0;
  for (const std::string& route : arguments.texts("route")) {
    const std::string alias = fmt::format("route-{}", ++number);
    add_to_list(settings, "transforms", alias);
    const std::string prefix = "transforms." + alias + '.';
    settings[prefix + "type"] = "ByLogicalTableRouter";
    std::tie(settings[prefix + "topic.regex"], settings[prefix + "topic.replacement"]) =
        split_option(arguments, "route", route, true);
  }
}

// The router comes before the transforms of the other options.
void overlay_outbox(const Arguments& arguments, ConnectorSettings& settings) {
  if (outbox_layout(arguments) != OutboxLayout::debezium) return;
  for (const auto& [name, value] : settings) {
    if (name.ends_with(".type") && value.ends_with("EventRouter"))
      throw Error(ErrorKind::usage, "the connector has an outbox router already", "Leave out --outbox");
  }
  add_to_list(settings, "transforms", "outbox");
  settings["transforms.outbox.type"] = "EventRouter";
  for (const std::string& entry : arguments.texts("outbox-setting")) {
    const auto [name, value] = split_option(arguments, "outbox-setting", entry);
    settings["transforms.outbox." + name] = value;
  }
}

void overlay_options(const Arguments& arguments, ConnectorSettings& settings) {
  const auto take = [&](const char* option, const char* name) {
    if (arguments.is_given(option)) settings[name] = arguments.text(option);
  };
  const auto take_choice = [&](const char* option, const char* name, std::initializer_list<const char*> choices) {
    if (arguments.is_given(option)) settings[name] = *(choices.begin() + arguments.choice(option, choices));
  };
  if (arguments.has("source")) {
    std::erase_if(settings, [](const auto& entry) {
      return entry.first.starts_with("database.") && entry.first != "database.server.name" &&
             !TableChoice::has_setting(entry.first);
    });
  }
  for (const char* name : {"table.include.list", "table.whitelist", "schema.include.list", "schema.whitelist",
                           "database.include.list", "database.whitelist"}) {
    if (arguments.has("table")) settings.erase(name);
  }
  take("slot", "slot.name");
  take("publication", "publication.name");
  take("topic-prefix", "topic.prefix");
  take("marker", "unavailable.value.placeholder");
  take("skip-operations", "skipped.operations");
  take("heartbeat-query", "heartbeat.action.query");
  take_choice("decimal-mode", "decimal.handling.mode", {"precise", "double", "string"});
  take_choice("binary-mode", "binary.handling.mode", {"bytes", "base64", "base64-url-safe", "hex"});
  take_choice("time-mode", "time.precision.mode",
              {"adaptive", "adaptive_time_microseconds", "connect", "isostring", "microseconds", "nanoseconds"});
  take_choice("interval-mode", "interval.handling.mode", {"numeric", "string"});
  take_choice("hstore-mode", "hstore.handling.mode", {"json", "map"});
  for (const char* name : {"schema.name.adjustment.mode", "field.name.adjustment.mode"})
    take_choice("adjust-names", name, {"none", "avro", "avro_unicode"});
  if (arguments.has("no-tombstones")) settings["tombstones.on.delete"] = "false";
  if (arguments.has("topic-per-partition")) settings["publish.via.partition.root"] = "false";
  if (arguments.has("transaction-metadata")) settings["provide.transaction.metadata"] = "true";
  if (arguments.has("heartbeat"))
    settings["heartbeat.interval.ms"] = std::to_string(arguments.duration("heartbeat").count());
  for (const std::string& entry : arguments.texts("topic-setting")) {
    const auto [name, value] = split_option(arguments, "topic-setting", entry);
    settings["topic.creation.default." + name] = value;
  }
  for (const std::string& entry : arguments.texts("snapshot-query")) {
    auto [table, query] = split_option(arguments, "snapshot-query", entry);
    if (table.find('.') == std::string::npos) table.insert(0, "public.");
    add_to_list(settings, "snapshot.select.statement.overrides", table);
    settings["snapshot.select.statement.overrides." + table] = query;
  }
  overlay_converters(arguments, settings);
  overlay_outbox(arguments, settings);
  for (const std::string& entry : arguments.texts("setting")) {
    const auto [name, value] = split_option(arguments, "setting", entry);
    settings[name] = value;
  }
  overlay_transforms(arguments, settings);
}

void choose_snapshot(const Arguments& arguments, SnapshotSettings& snapshot) {
  if (!arguments.is_given("snapshot")) return;
  const std::size_t choice = arguments.choice("snapshot", {"initial", "silent", "never", "only"});
  snapshot.is_all = choice == 3;
  snapshot.mode = snapshot.is_all ? SnapshotSettings::Mode::initial : static_cast<SnapshotSettings::Mode>(choice);
  snapshot.is_silent_on_takeover = false;
  snapshot.again = SnapshotSettings::Again::never;
}

}  // namespace

std::vector<Option> row_options() {
  std::vector<Option> options{
      {"snapshot", "initial|silent|never|only",
       "the rows that a table has already: send them, only store them, skip them, or send nothing else", "initial"},
      {"topic-per-partition", nullptr, "capture each partition as a table of its own"},
  };
  std::ranges::copy(column_options(), std::back_inserter(options));
  options.push_back(
      {"setting", "NAME=VALUE", "one of Debezium's settings, over the connector's", nullptr, Count::repeated});
  return options;
}

std::vector<Option> event_options() {
  return {
      {"topic-prefix", "PREFIX", "starts each event's topic", "detoast"},
      {"format", "json|avro|protobuf", "the last two need a broker as the sink, and --schema-registry", "json"},
      {"schemas", nullptr, "wrap JSON keys and values in Kafka Connect's schemas"},
      {"decimal-mode", "MODE", "how numeric and money go out: precise, double or string", "precise"},
      {"binary-mode", "MODE", "how bytea goes out: bytes, base64, base64-url-safe or hex", "bytes"},
      {"time-mode", "MODE", "how times go out: adaptive, connect, isostring, microseconds or nanoseconds", "adaptive"},
      {"interval-mode", "MODE", "how intervals go out: numeric or string", "numeric"},
      {"hstore-mode", "MODE", "how hstore goes out: json or map", "json"},
      {"extension-structs", nullptr, "send PostGIS values and sparse vectors as Debezium's structs, not as text"},
      {"adjust-names", "MODE", "make schema and field names fit for Avro: none, avro or avro_unicode", "none"},
      {"message-key", "TABLE:COL,...", "the columns of a table's message key", nullptr, Count::repeated},
      {"skip-operations", "LIST", "send no events of these: c, u, d and t"},
      {"no-tombstones", nullptr, "send no tombstone after a delete"},
      {"flatten", nullptr, "send each row without its envelope, and a tombstone for a delete"},
      {"route", "REGEX=TOPIC", "send the topics that match to another; $1 is the first group", nullptr,
       Count::repeated},
      {"snapshot-query", "TABLE=SQL", "the snapshot sends this query's rows", nullptr, Count::repeated},
      {"heartbeat", "TIME", "send a heartbeat this often"},
      {"heartbeat-query", "SQL", "run this in the source with each heartbeat"},
      {"transaction-metadata", nullptr, "send each transaction's begin and end, and number its events"},
      {"logical-messages", nullptr, "send what pg_logical_emit_message() writes"},
  };
}

CaptureSettings capture_settings(const Arguments& arguments) {
  const bool is_connector = arguments.has("connector");
  ConnectorSettings given = is_connector ? read_connector_file(arguments) : ConnectorSettings();
  overlay_options(arguments, given);
  CaptureSettings settings = CaptureSettings::read(given, is_connector);
  add_column_options(arguments, settings.events.columns);
  choose_snapshot(arguments, settings.snapshot);
  settings.events.modes.has_extension_structs |= arguments.has("extension-structs");
  settings.notices.sends_messages |= arguments.has("logical-messages");
  if (settings.snapshot.is_all) {
    settings.events.skipped_operations = "cudt";
    settings.notices = {};
  }
  choose_outbox(arguments, event_options(), settings);
  settings.events.markers = Markers(settings.marker);
  return settings;
}

void refuse_unsupported(const CaptureSettings& settings) {
  std::vector<std::string> refused;
  for (const SettingVerdict& verdict : settings.verdicts) {
    if (verdict.kind == SettingVerdict::Kind::unsupported)
      refused.push_back(fmt::format("{} ({})", verdict.name, verdict.why));
  }
  if (refused.empty()) return;
  throw Error(ErrorKind::usage, "capture cannot honour " + joined(refused, "; "),
              settings.events.follows_connector
                  ? "Mend that, or remove the setting from a copy of the file. If you need what capture lacks, keep "
                    "the connector and put detoast relay behind it"
                  : "Change it, or leave it out");
}

Arguments completed_by(const CaptureSettings& settings, Arguments arguments) {
  const auto complete = [&](const char* name, const std::string& value) {
    if (!arguments.is_given(name) && !value.empty()) arguments.set_default(name, value);
  };
  complete("source", settings.connection);
  complete("table", default_outbox_table(arguments));
  complete("slot", settings.slot);
  complete("publication", settings.publication);
  complete("marker", settings.marker);
  complete("schema-registry", settings.registry.url);
  return arguments;
}

}  // namespace detoast
