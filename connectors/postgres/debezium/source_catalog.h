#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "connectors/postgres/client/lazy_connection.h"
#include "connectors/postgres/client/types.h"
#include "connectors/postgres/debezium/table_finder.h"
#include "connectors/postgres/debezium/table_reading.h"
#include "connectors/postgres/lookup/message_key.h"
#include "formats/debezium/decode/table_rules.h"

namespace detoast::postgres {

/// Watches the catalog of the database that a Debezium connector reads. A backlog costs one reading of each table, and
/// a batch of new events one query. It takes no lock on a table, and needs no right to it.
class SourceCatalog final : public Catalog {
 public:
  /// Connects. Throws ErrorKind::usage for a standby, and for another database than the connector's.
  SourceCatalog(std::shared_ptr<LazyConnection> connection, DecoderOptions options);

  void check(std::span<Item> items) override;

  /// Warns of the columns without a marker in the tables of this topic.
  void warn_of_topic(const std::string& topic);
  /// As TableFinder::known_tables.
  std::vector<KnownTable> known_tables() { return finder_.known_tables(connection()); }

 private:
  using Clock = std::chrono::steady_clock;

  /// The source's side of the events that name their table alike.
  struct Entry {
    /// True if a schema change before the event would have shown in the reading.
    bool covers(const Event& event) const;

    /// Empty if it cannot be told which table it is; `key_problem` is set if there are several.
    TableFinder::Table table;
    std::string key_problem;
    std::optional<Clock::time_point> sought_at;
    /// Null if there is no such table.
    std::unique_ptr<DebeziumTableReading> reading;
    /// Changes whenever a new reading would differ.
    std::string digest;
    /// Of the last query that confirmed the reading; empty before the first.
    std::string snapshot;
    Lsn confirmed_at{};
    /// No transaction that changed the table before this can have had a schema change that the reading lacks.
    Lsn unlocked_at{};
    /// By the key's columns, with a flag for --key before them.
    StringMap<std::pair<KeyTrust, std::string>> keys;
  };
  using Entries = std::set<Entry*>;

  Connection& connection() { return connection_->get(); }
  void check_once(std::span<Item> items);
  Entry* entry_of(const Event& event);
  void seek(Entry& entry, const Event& event);
  void confirm(const Entries& entries);
  void confirm_unlocked(const Entries& entries);
  void read(Entry& entry, Oid oid, const std::string& membership);
  void annotate(Entry& entry, Event& event);
  void warn_of_columns(const CatalogTable& table, std::string_view label);

  std::shared_ptr<LazyConnection> connection_;
  DecoderOptions options_;
  std::string publication_;
  TableFinder finder_;
  Types types_;
  StringMap<Entry> entries_;
  std::string key_;
};

}  // namespace detoast::postgres
