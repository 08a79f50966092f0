#pragma once

#include <chrono>
#include <vector>

#include "connectors/postgres/client/catalog.h"
#include "formats/debezium/config/debezium_config.h"
#include "processor/model/column_rules.h"

namespace detoast::postgres {

/// A table of the source under every name that an option may give it. `connector` may be null.
KnownTable as_known_table(const std::string& label, Names columns, const DebeziumConfig* connector);

/// Finds the tables that a topic is of, for flattened rows that do not say.
class TableFinder {
 public:
  struct Table {
    std::string label() const { return schema + '.' + name; }

    std::string schema, name;
  };

  /// `connector` may be null.
  explicit TableFinder(const DebeziumConfig* connector) : connector_(connector) {}

  /// `known` has what the rows say of their table. `is_routed` is false for the topic that a router took them from.
  std::vector<Table> find(Connection& connection, std::string_view topic, bool is_routed, const Table& known);

  /// All tables of the database.
  std::vector<KnownTable> known_tables(Connection& connection) const;

 private:
  bool is_on(const Table& table, std::string_view topic, bool is_routed) const;

  const DebeziumConfig* connector_;
  std::vector<Table> tables_;
  std::optional<std::chrono::steady_clock::time_point> listed_at_;
};

}  // namespace detoast::postgres
