#pragma once

#include <chrono>
#include <map>
#include <string>
#include <vector>

#include "formats/debezium/encode/event_options.h"
#include "formats/debezium/settings/judged_settings.h"

namespace detoast {

/// What becomes of the rows that a table has when it is first captured.
struct SnapshotSettings {
  enum class Mode : std::uint8_t { initial, silent, never };
  enum class Again : std::uint8_t { never, after_gap, at_each_start };

  Mode mode = Mode::initial;
  /// The tables that a connector has sent are read silently, whatever the mode.
  bool is_silent_on_takeover = false;
  Again again = Again::never;
  /// Nothing else is sent, and the run ends after it.
  bool is_all = false;
  /// If there are any, the rows of other tables are not sent.
  RegexList tables;
  /// By "schema.table": the query whose rows are sent in place of the table's.
  std::map<std::string, std::string> queries;
};

/// How the topics of a group are created.
struct TopicRule {
  bool applies_to(const std::string& topic) const {
    return (included.empty() || included.matches(topic)) && !excluded.matches(topic);
  }

  RegexList included, excluded;
  /// -1 for the brokers' default.
  std::int32_t partitions = -1, replicas = -1;
  ConnectorSettings settings;
};

/// What is sent besides the changes of rows.
struct NoticeSettings {
  /// Zero for no heartbeats.
  std::chrono::milliseconds heartbeat_interval{};
  /// Runs in the source with each heartbeat.
  std::string heartbeat_query;
  bool marks_transactions = false;
  bool sends_messages = false;
  DebeziumConfig::Filter message_prefixes;
};

/// Which of Eventuate's tables a capture reads.
struct EventuateSettings {
  enum class Table : std::uint8_t { tram, local };

  Table table = Table::tram;
  /// For ids that the database makes.
  std::optional<std::uint64_t> outbox_id;
  /// The sink can take no other key than JSON.
  bool has_json_keys = false;
};

/// What a capture does, from the settings of a Debezium connector.
struct CaptureSettings {
  enum class Autocreate : std::uint8_t { all_tables, filtered, no_tables, disabled };

  /// Without `is_connector`, a setting that is absent has detoast's default, and not Debezium's. Nothing is thrown for
  /// a setting that is unsupported: see `verdicts`. `events.mapping` is left for the caller.
  static CaptureSettings read(const ConnectorSettings& given, bool is_connector);

  bool has_only_outboxes() const { return eventuate || events.routes_every_table; }

  /// The sink applies changes to rows, and takes no events.
  bool is_for_tables = false;
  /// As `source.connector` has it; empty without a connector.
  std::string connector_type;
  /// As --source takes it; empty if the settings have none.
  std::string connection;
  std::string slot, publication;
  Autocreate autocreate = Autocreate::all_tables;
  bool via_partition_root = true;
  DebeziumConfig::Filter schemas, tables;
  SnapshotSettings snapshot;
  /// As --marker takes it.
  std::string marker;
  EventOptions events;
  /// If it is set, rows go out as Eventuate's messages, and `events` shapes only dead letters.
  std::optional<EventuateSettings> eventuate;
  /// Keys and values go out as their columns have them, if the sink can take that.
  bool prefers_raw_values = false;
  NoticeSettings notices;
  /// The first that applies counts.
  std::vector<TopicRule> topic_rules;
  /// Its URL is empty if the settings name none.
  registry::Access registry;
  std::vector<SettingVerdict> verdicts;
  /// What the settings leave open.
  std::vector<Caveat> caveats;
};

}  // namespace detoast
