#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "connectors/kit/source_definitions.h"
#include "formats/debezium/settings/capture_settings.h"

namespace detoast {

/// A table as the source has it today.
struct PlannedTable {
  /// It points at `identity`.
  TableSchema schema() const {
    TableSchema made{.identity = &identity, .values = values, .columns = columns, .primary_key = primary_key};
    made.set_key(key);
    made.is_key_deferrable = is_key_deferrable;
    made.today = today;
    return made;
  }

  TableIdentity identity;
  /// Those that its events have.
  std::vector<ColumnSchema> columns;
  /// The columns that identify a row in every change; empty if there are none.
  std::vector<std::string> key;
  /// Two rows can share a key within a transaction.
  bool is_key_deferrable = false;
  std::vector<std::string> primary_key;
  /// The log has the whole old row of each change.
  bool has_whole_old_rows = false;
  /// Where its events go, once the plan is shaped; empty if a transform drops them.
  std::string topic;
  /// No transform has chosen that topic.
  bool has_own_topic = true;
  /// Its rows are messages, each of which names its own topic.
  bool is_outbox = false;
  /// None of its events will come, so the sink need not be fit for them.
  bool is_parked = false;
  TableToday today;
  const ValueReader* values = nullptr;
};

/// What a capture is about to read, for a sink to prepare itself. It is known once the source is claimed.
struct CapturePlan {
  /// Those that its tables are known to send to.
  std::set<std::string> topics() const {
    std::set<std::string> all;
    for (const PlannedTable& table : tables) {
      if (!table.topic.empty() && !table.is_parked) all.insert(table.topic);
    }
    return all;
  }

  /// Tells this capture's position from that of others in one sink. It holds no quote, and is fit for a topic's name.
  std::string pipeline;
  /// The name that the source has claimed on its server, and the process there that holds it. By these a sink can tell
  /// that it is the source's own database.
  std::string claim;
  std::int64_t claim_process = 0;
  std::vector<PlannedTable> tables;
  /// The messages go where Eventuate's consumers look for them.
  bool is_for_eventuate = false;
  /// For a sink that creates topics.
  std::span<const TopicRule> topic_rules;
  /// Null if there is no database to ask.
  std::shared_ptr<SourceDefinitions> definitions;
  /// The events are a topic's: no claim keeps other writers away, tables are not known in advance, and no rows can be
  /// read again.
  bool reads_topics = false;
};

}  // namespace detoast
