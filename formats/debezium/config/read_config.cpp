// Each setting of a connector is honoured, refused, or known to leave keys and large values alone.

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "detoast/error.h"
#include "formats/debezium/config/debezium_config.h"
#include "formats/debezium/config/transforms.h"
#include "formats/debezium/markers.h"
#include "processor/model/name_pattern.h"

namespace detoast {
namespace {

/// They say how to connect, when to read, or what to send besides the rows. A * stands for any text.
constexpr std::string_view without_bearing =
    "name tasks.max* connector.plugin.version config.* database.* driver.* connection.* plugin.name slot.* "
    "publication.* publish.via.partition.root replica.identity.autoset.values lsn.flush.* flush.lsn.source xmin.* "
    "status.update.interval.ms snapshot.* legacy.snapshot.* incremental.snapshot.* streaming.delay.ms read.only "
    "signal.* notification.* heartbeat.* topic.* errors.* retriable.* max.* poll.interval.ms query.fetch.size "
    "executor.* internal.* memory.* statistics.* custom.* guardrail.* openlineage.* offset*.* producer.* consumer.* "
    "admin.* exactly.once.support transaction.* provide.transaction.metadata message.prefix.* tombstones.on.delete "
    "skip.messages.without.change truncate.handling.mode interval.handling.mode money.fraction.digits schema.* "
    "include.* table.ignore.builtin *.propagate.source.type extended.headers.enabled key.converter* value.converter.* "
    "header.converter* sanitize.field.names source.struct.version binlog.* connect.* gtid.* use.nongraceful.disconnect "
    "min.row.count.to.stream.results enable.time.adjuster bigint.unsigned.handling.mode";

/// A setting of one of these families that has no rule could change a key, a value or a marker.
constexpr std::string_view shaping =
    "column.* message.* field.* unavailable.* toasted.* *.handling.mode after.* output.*";

bool is_among(std::string_view patterns, const std::string& name) {
  return std::ranges::any_of(split_setting(patterns, ' '),
                             [&](const std::string& pattern) { return fits_pattern(pattern, name); });
}

std::string read_type(SettingReader& settings) {
  const std::string name = settings.text("connector.class");
  if (std::string type = connector_type_of(name); !type.empty()) return type;
  throw Error(ErrorKind::usage, fmt::format("the connector.class of --connector is {:.200}", name),
              "detoast has rules only for Debezium's PostgresConnector, MySqlConnector and MariaDbConnector");
}

DebeziumConfig::Filter read_filter(SettingReader& settings, const std::string& kind) {
  const auto read = [&](const std::string& name, const std::string& old_name) {
    return RegexList(kind + name, settings.text(kind + name, settings.text(kind + old_name)));
  };
  return {read(".include.list", ".whitelist"), read(".exclude.list", ".blacklist")};
}

void read_masks(SettingReader& settings, DebeziumConfig& config) {
  for (const std::string& name : settings.unread("column.")) {
    const std::optional<ColumnMask> mask = ColumnMask::named(name);
    if (!mask) continue;
    if (mask->is_hash() && !mask->hashed({})) SettingReader::refuse(name, "has an algorithm that OpenSSL lacks");
    config.masks.push_back({RegexList(SettingReader::shown(name), settings.text(name)), *mask});
  }
  std::ranges::sort(config.masks, {}, [](const DebeziumConfig::MaskRule& rule) { return rule.mask.kind; });
}

void read_keys(SettingReader& settings, DebeziumConfig& config) {
  const std::string name = "message.key.columns";
  for (const std::string& entry : split_setting(settings.text(name), ';')) {
    const std::size_t colon = entry.rfind(':');
    if (colon == std::string::npos) SettingReader::refuse(name, "is not of the form TABLE:COL,COL;TABLE:COL");
    config.keys.push_back({RegexList(name, entry.substr(0, colon)), RegexList(name, entry.substr(colon + 1))});
  }
}

void read_format(SettingReader& settings, DebeziumConfig& config) {
  using Format = DebeziumConfig::Format;
  const std::string converter = settings.text("value.converter");
  config.replaces_nulls = settings.word("value.converter.replace.null.with.default") != "false";
  if (converter.ends_with("CloudEventsConverter")) {
    for (const char* name : {"value.converter.serializer.type", "value.converter.data.serializer.type"}) {
      if (settings.word(name, "json") != "json")
        SettingReader::refuse(name, "is not json, the CloudEvents that detoast reads");
    }
    config.format = Format::json;
  } else if (converter == "org.apache.kafka.connect.json.JsonConverter" || converter == "JsonConverter") {
    config.format = Format::json;
  } else if (converter.ends_with("AvroConverter") || converter.ends_with("JsonSchemaConverter") ||
             converter.ends_with("ProtobufConverter")) {
    config.format = Format::registry;
  } else if (!converter.empty()) {
    SettingReader::refuse("value.converter",
                          fmt::format("is {:.200}, and detoast reads JSON, Avro and Protobuf", converter));
  }
}

/// True for a query that only chooses columns and rows.
bool selects_plain_columns(const std::string& query) {
  static const JavaRegex plain({}, R"(\s*select\s+(\*|[\w"`.*]+(\s*,\s*[\w"`.]+)*)\s+from\s[\s\S]*)", true);
  constexpr std::size_t start_bytes = 900;
  return plain.matches(query.substr(0, start_bytes));
}

void refuse_other_values(SettingReader& settings, bool is_of_mysql) {
  for (const char* name : {"converters", "post.processors"}) {
    if (!settings.text(name).empty()) SettingReader::refuse(name, "runs code that can replace a value or a marker");
  }
  for (const std::string& name : settings.unread("snapshot.select.statement.overrides.")) {
    if (!selects_plain_columns(settings.text(name)))
      SettingReader::refuse(name,
                            "selects more than plain columns, so a snapshot row may hold other values than the table");
  }
  const std::string maker = settings.text("sourceinfo.struct.maker", "io.debezium.");
  if (!maker.starts_with("io.debezium."))
    SettingReader::refuse("sourceinfo.struct.maker", "changes what places an event");
  const std::string strategy = settings.text("topic.naming.strategy");
  if (!strategy.empty() &&
      !strategy.starts_with(is_of_mysql ? "io.debezium.schema.Default" : "io.debezium.schema.Schema"))
    SettingReader::refuse("topic.naming.strategy", "names topics in a way that detoast does not know");

  // Without updates and deletes, no event is filled from an earlier one.
  const std::vector<std::string> skipped = split_setting(settings.word("skipped.operations"));
  const auto skips = [&](const char* op) { return std::ranges::count(skipped, op) > 0; };
  if ((skips("c") || skips("u")) && !(skips("u") && (skips("d") || skips("c"))))
    SettingReader::refuse("skipped.operations", "leaves out events that carry new values, so old ones would be filled");
}

void note_caveats(SettingReader& settings, DebeziumConfig& config) {
  const auto note_skipping = [&](const std::string& name, std::string_view harmless) {
    const std::string value = settings.word(name, harmless);
    if (value == harmless) return;
    config.caveats.push_back(
        {fmt::format("with {}={:.20} the connector can skip a change, and an older value is then filled", name, value),
         "Run detoast state forget whenever it has"});
  };
  note_skipping("slot.drop.on.stop", "false");
  note_skipping("errors.tolerance", "none");
  note_skipping("event.processing.failure.handling.mode", "fail");
  note_skipping("event.deserialization.failure.handling.mode", "fail");
  note_skipping("inconsistent.schema.handling.mode", "fail");
  settings.skip("event.converting.failure.handling.mode");

  const auto adds = [&](const std::string& field) {
    const auto holds = [&](const auto& entry) { return entry.second == field || entry.second == "source_" + field; };
    return std::ranges::any_of(config.transforms.added_fields, holds) ||
           std::ranges::any_of(config.transforms.added_headers, holds);
  };
  if (config.transforms.flattens && config.type == "mysql" && !(adds("file") && adds("pos"))) {
    config.caveats.push_back(
        {"the connector flattens its events without their file and pos, so one that it sends again can be filled with "
         "a newer value, and key changes are misses",
         "Set the transform's add.fields=op,db,table,file,pos,source.ts_us,ts_us"});
  } else if (config.transforms.flattens && config.type != "mysql" && !adds("lsn")) {
    config.caveats.push_back(
        {"the connector flattens its events without their lsn, so one that it sends again can be "
         "filled with a newer value, and key changes are misses",
         "Set the transform's add.fields=op,schema,table,lsn,txId,source.ts_us,ts_us"});
  }
}

}  // namespace

DebeziumConfig DebeziumConfig::from(const ConnectorSettings& given) {
  SettingReader settings(given);
  DebeziumConfig config;
  config.type = read_type(settings);
  config.topic_prefix = settings.text("topic.prefix", settings.text_if_known("database.server.name"));
  config.topic_delimiter = settings.text("topic.delimiter", ".");
  config.database = settings.text_if_known("database.dbname");
  if (std::string name = settings.text_if_known("publication.name"); !name.empty())
    config.publication = std::move(name);
  config.marker =
      settings.text("unavailable.value.placeholder", settings.text("toasted.value.placeholder", default_placeholder));
  config.adjusts_field_names =
      settings.word("field.name.adjustment.mode", "none") != "none" || settings.word("sanitize.field.names") == "true";
  config.decimal_mode = settings.word("decimal.handling.mode", config.decimal_mode);
  config.binary_mode = settings.word("binary.handling.mode", config.binary_mode);
  config.hstore_mode = settings.word("hstore.handling.mode", config.hstore_mode);
  config.time_mode = settings.word("time.precision.mode", config.time_mode);
  config.schemas = read_filter(settings, config.type == "mysql" ? "database" : "schema");
  config.tables = read_filter(settings, "table");
  config.columns = read_filter(settings, "column");
  read_masks(settings, config);
  read_keys(settings, config);
  read_format(settings, config);
  config.transforms = read_transforms(settings);
  refuse_other_values(settings, config.type == "mysql");
  note_caveats(settings, config);
  for (const std::string& name : settings.unread()) {
    if (is_among(without_bearing, name)) continue;
    if (is_among(shaping, name))
      SettingReader::refuse(name, "may change keys or values, and detoast has no rule for it");
    config.unknown_settings.push_back(SettingReader::shown(name));
  }
  return config;
}

}  // namespace detoast
