#include "formats/debezium/settings/capture_settings.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <random>

#include "formats/debezium/settings/setting_groups.h"

namespace detoast {
namespace {

constexpr std::int64_t day_ms = 86'400'000;

/// The settings that shape no event, and why they do nothing here. A * stands for any text.
constexpr std::array<std::pair<const char*, const char*>, 13> without_effect{{
    {"name tasks.max* connector.plugin.version config.action.reload custom.metric.tags exactly.once.support "
     "transaction.boundary* offset*.* offsets.* notification.* openlineage.* statistics.*",
     "it concerns Connect, and not the events"},
    {"max.* poll.interval.ms query.fetch.size executor.* memory.* topic.cache.size status.update.interval.ms "
     "guardrail.* streaming.delay.ms",
     "capture sizes its own batches within --memory"},
    {"producer.override.* admin.override.* consumer.override.*", "capture's Kafka settings are those of -X and -F"},
    {"errors.* event.processing.failure.handling.mode event.converting.failure.handling.mode",
     "capture never skips an event; see --on-miss"},
    {"retriable.* slot.max.retries slot.retry.delay.ms connection.validation.timeout.ms database.query.timeout.ms",
     "capture retries outages by itself"},
    {"signal.* incremental.snapshot.* read.only", "capture takes no signals; use detoast backfill"},
    {"snapshot.max.threads* snapshot.fetch.size snapshot.delay.ms snapshot.lock* snapshot.isolation.mode "
     "snapshot.tables.order.by.row.count snapshot.database.errors.max.retries",
     "capture reads tables in its own way; see --threads"},
    {"slot.drop.on.stop", "capture drops no slot"},
    {"slot.failover", "capture has --failover-slot"},
    {"lsn.flush.* flush.lsn.source", "capture moves the slot on as its sink commits"},
    {"replica.identity.autoset.values", "capture alters no table"},
    {"schema.refresh.mode table.ignore.builtin include.schema.changes schema.history.* database.history*",
     "capture follows the catalog by itself, and keeps no history of it"},
    {"database.server.id database.server.name database.ApplicationName", "capture does not send it to the server"},
}};

void read_connection(JudgedSettings& settings, CaptureSettings& capture) {
  const auto add = [&](std::string_view keyword, const std::string& value) {
    if (value.empty()) return;
    capture.connection.append(keyword).append("='");
    for (const char c : value) capture.connection.append(c == '\'' || c == '\\' ? "\\" : "") += c;
    capture.connection += "' ";
  };
  add("host", settings.text("database.hostname"));
  for (const std::string name :
       {"port", "user", "password", "dbname", "sslmode", "sslcert", "sslkey", "sslpassword", "sslrootcert"})
    add(name, settings.text("database." + name));
  if (!settings.flag("database.tcpKeepAlive", true)) add("keepalives", "0");
  settings.choice("database.sslfactory",
                  {"org.postgresql.ssl.LibPQFactory", "org.postgresql.ssl.NonValidatingFactory"});
}

void read_source(JudgedSettings& settings, CaptureSettings& capture) {
  const bool is_connector = capture.events.follows_connector;
  const std::string type = settings.text("connector.class");
  capture.connector_type = connector_type_of(type);
  if (!type.empty() && capture.connector_type.empty())
    settings.refuse("connector.class", "capture has only Debezium's connectors for Postgres, MySQL and MariaDB");
  capture.tables = settings.filter("table");
  if (capture.connector_type == "mysql") return read_mysql_settings(settings, capture);
  settings.expect("plugin.name", "pgoutput", "capture reads only pgoutput");
  read_connection(settings, capture);
  capture.slot = settings.text("slot.name", is_connector ? "debezium" : "detoast");
  capture.publication = settings.text("publication.name", is_connector ? default_publication : "detoast");
  capture.autocreate = static_cast<CaptureSettings::Autocreate>(
      settings.choice("publication.autocreate.mode", {"all_tables", "filtered", "no_tables", "disabled"}));
  capture.via_partition_root = settings.flag("publish.via.partition.root", !is_connector);
  capture.schemas = settings.filter("schema");
}

void read_snapshot(JudgedSettings& settings, SnapshotSettings& snapshot, bool is_connector) {
  enum Given : std::uint8_t { initial, exported, always, when_needed, initial_only, no_data };
  const std::size_t mode =
      settings.choice("snapshot.mode", {"initial", "exported", "always", "when_needed", "initial_only", "no_data",
                                        "never", "schema_only", "recovery", "schema_only_recovery"});
  if (mode >= no_data) snapshot.mode = SnapshotSettings::Mode::never;
  if (mode == always) snapshot.again = SnapshotSettings::Again::at_each_start;
  if (mode == when_needed) snapshot.again = SnapshotSettings::Again::after_gap;
  snapshot.is_all = mode == initial_only;
  snapshot.is_silent_on_takeover = is_connector;
  snapshot.tables = settings.regexes("snapshot.include.collection.list");
  const std::string overrides = "snapshot.select.statement.overrides";
  for (std::string table : settings.list(overrides)) {
    const std::string query = settings.text(overrides + '.' + table);
    if (query.empty()) settings.refuse(overrides, fmt::format("there is no query for {:.200}", table));
    std::erase(table, '"');
    snapshot.queries[table] = query;
  }
  settings.ignore(overrides + ".*", overrides + " does not list its table");
}

void read_modes(JudgedSettings& settings, ValueModes& modes, bool is_connector) {
  modes.decimal = static_cast<DecimalMode>(settings.choice("decimal.handling.mode", {"precise", "double", "string"}));
  modes.binary =
      static_cast<BinaryMode>(settings.choice("binary.handling.mode", {"bytes", "base64", "base64-url-safe", "hex"}));
  modes.time =
      static_cast<TimeMode>(settings.choice("time.precision.mode", {"adaptive", "adaptive_time_microseconds", "connect",
                                                                    "isostring", "microseconds", "nanoseconds"}));
  modes.interval_is_string = settings.choice("interval.handling.mode", {"numeric", "string"}) == 1;
  modes.hstore_is_map = settings.choice("hstore.handling.mode", {"json", "map"}) == 1;
  modes.has_extension_structs = is_connector;
  if (is_connector || settings.has("bigint.unsigned.handling.mode"))
    modes.unsigned_bigint = settings.choice("bigint.unsigned.handling.mode", {"long", "precise"}) == 0
                                ? UnsignedMode::wrapped
                                : UnsignedMode::precise;
  if (is_connector || settings.has("include.unknown.datatypes"))
    modes.unknown = settings.flag("include.unknown.datatypes", false) ? UnknownTypes::bytes : UnknownTypes::left_out;
  settings.expect("money.fraction.digits", "2", "capture writes money with two digits");
  settings.expect("include.schema.comments", "false", "capture's schemas have no comments");
  settings.expect("source.struct.version", "v2", "capture writes only v2");
  settings.expect("xmin.fetch.interval.ms", "0", "source.xmin is always null");
}

void read_names(JudgedSettings& settings, EventOptions& events, bool is_mysql) {
  const std::string prefix = settings.either("topic.prefix", "database.server.name");
  events.topic_prefix = settings.text(prefix, events.follows_connector ? "" : "detoast");
  if (events.topic_prefix.empty()) settings.refuse("topic.prefix", "it is missing");
  settings.expect(
      "topic.naming.strategy",
      is_mysql ? "io.debezium.schema.DefaultTopicNamingStrategy" : "io.debezium.schema.SchemaTopicNamingStrategy",
      "capture has only Debezium's default names");
  const std::string& delimiter = events.topic_delimiter = settings.text("topic.delimiter", ".");
  const std::string heartbeat = settings.either("topic.heartbeat.prefix", "heartbeat.topics.prefix");
  events.heartbeat_topic =
      topic_name(settings.text(heartbeat, "__debezium-heartbeat") + delimiter + events.topic_prefix);
  events.heartbeat_topic = topic_name(settings.text("topic.heartbeat.name", events.heartbeat_topic));
  std::string& transactions = events.transaction_topic;
  transactions = events.topic_prefix + delimiter + settings.text("topic.transaction", "transaction");
  transactions = settings.text("transaction.topic", transactions);
  constexpr std::string_view variable = "${database.server.name}";
  if (const std::size_t at = transactions.find(variable); at != std::string::npos)
    transactions.replace(at, variable.size(), events.topic_prefix);
  transactions = topic_name(transactions);

  const bool is_old = is_from_version_1(settings);
  events.schema_names = read_name_mode(settings, "schema.name.adjustment.mode", is_old);
  events.field_names =
      read_name_mode(settings, "field.name.adjustment.mode", settings.flag("sanitize.field.names", false));
  if (!settings.flag("extended.headers.enabled", events.follows_connector && !is_old)) return;
  std::random_device random;
  const auto bits = [&](unsigned count) { return random() >> (32 - count); };
  events.run_id = fmt::format("{:08x}-{:04x}-4{:03x}-8{:03x}-{:04x}{:08x}", bits(32), bits(16), bits(12), bits(12),
                              bits(16), bits(32));
}

void read_operations(JudgedSettings& settings, EventOptions& events) {
  const bool skips_truncates =
      settings.choice("truncate.handling.mode", {"include", "skip"}, events.follows_connector ? 1 : 0) == 1;
  for (const std::string& entry : settings.list("skipped.operations", skips_truncates ? "t" : "none")) {
    if (entry == "c" || entry == "u" || entry == "d" || entry == "t") {
      events.skipped_operations += entry;
    } else if (entry != "none") {
      settings.refuse("skipped.operations", "it takes c, u, d, t or none");
    }
  }
  if (is_from_version_1(settings) && skips_truncates) events.skipped_operations += 't';
  events.has_tombstones = settings.flag("tombstones.on.delete", true);
  events.skips_unchanged_rows = settings.flag("skip.messages.without.change", false);
}

void read_notices(JudgedSettings& settings, NoticeSettings& notices, bool is_connector) {
  notices.heartbeat_interval = std::chrono::milliseconds(settings.number("heartbeat.interval.ms", 0, 0, day_ms));
  if (notices.heartbeat_interval.count() == 0)
    settings.ignore("heartbeat.action.query", "there is no heartbeat.interval.ms");
  if (notices.heartbeat_interval.count() > 0) notices.heartbeat_query = settings.text("heartbeat.action.query");
  notices.marks_transactions = settings.flag("provide.transaction.metadata", false);
  notices.message_prefixes = settings.filter("message.prefix");
  notices.sends_messages = is_connector || !notices.message_prefixes.included.empty();
}

TopicRule read_topic_rule(JudgedSettings& settings, const std::string& group, const TopicRule& defaults) {
  const std::string prefix = "topic.creation." + group + '.';
  TopicRule rule;
  if (group != "default") {
    rule.included = settings.regexes(prefix + "include");
    rule.excluded = settings.regexes(prefix + "exclude");
  }
  rule.partitions = static_cast<std::int32_t>(settings.number(prefix + "partitions", defaults.partitions, -1, 100'000));
  rule.replicas = static_cast<std::int32_t>(settings.number(prefix + "replication.factor", defaults.replicas, -1, 100));
  settings.ignore("include exclude", "the default group takes every topic", prefix);
  for (const std::string& name : settings.unjudged(prefix))
    rule.settings[name.substr(prefix.size())] = settings.text(name);
  return rule;
}

void read_topic_rules(JudgedSettings& settings, std::vector<TopicRule>& rules) {
  const TopicRule defaults = read_topic_rule(settings, "default", {});
  for (const std::string& group : settings.list("topic.creation.groups")) {
    if (group == "default") continue;
    if (TopicRule rule = read_topic_rule(settings, group, defaults); !rule.included.empty())
      rules.push_back(std::move(rule));
  }
  rules.push_back(defaults);
  settings.ignore("topic.creation.enable", "capture creates each topic that is missing");
  settings.ignore("topic.creation.*", "topic.creation.groups does not list its group");
}

void read_post_processors(JudgedSettings& settings) {
  for (const std::string& alias : settings.list("post.processors")) {
    for (const std::string& prefix : {"post.processors." + alias + '.', alias + '.'}) {
      if (!settings.has(prefix + "type")) continue;
      settings.expect(prefix + "type", "io.debezium.processors.reselect.ReselectColumnsPostProcessor",
                      "capture runs no post-processor");
      settings.ignore("*", "capture fills the values itself", prefix);
    }
  }
}

}  // namespace

CaptureSettings CaptureSettings::read(const ConnectorSettings& given, bool is_connector) {
  JudgedSettings settings(given);
  CaptureSettings capture;
  capture.events.follows_connector = is_connector;
  read_source(settings, capture);
  read_snapshot(settings, capture.snapshot, is_connector);
  capture.marker =
      settings.text(settings.either("unavailable.value.placeholder", "toasted.value.placeholder"), default_placeholder);
  read_modes(settings, capture.events.modes, is_connector);
  read_names(settings, capture.events, capture.connector_type == "mysql");
  read_operations(settings, capture.events);
  read_column_settings(settings, capture.events.columns);
  read_converter_settings(settings, capture);
  read_transform_settings(settings, capture.events);
  read_notices(settings, capture.notices, is_connector);
  read_topic_rules(settings, capture.topic_rules);
  read_post_processors(settings);
  for (const char* name : {"producer.override.partitioner.class", "producer.override.interceptor.classes"})
    settings.expect(name, "", "capture runs no Java class");
  for (const auto& [patterns, why] : without_effect) settings.ignore(patterns, why);
  capture.verdicts = settings.verdicts();
  return capture;
}

}  // namespace detoast
