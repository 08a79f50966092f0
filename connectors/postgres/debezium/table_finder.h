#pragma once

#include <chrono>
#include <vector>

#include "connectors/kit/topic_sources.h"
#include "connectors/postgres/client/catalog.h"

namespace detoast::postgres {

/// Finds the tables that a topic is of, for flattened rows that do not say.
class TableFinder {
 public:
  using Table = TopicSourceTable;

  /// `connector` may be null.
  explicit TableFinder(const DebeziumConfig* connector) : connector_(connector) {}

  /// `known` has what the rows say of their table. `is_routed` is false for the topic that a router took them from.
  std::vector<Table> find(Connection& connection, std::string_view topic, bool is_routed, const Table& known);

  /// All tables of the database.
  std::vector<KnownTable> known_tables(Connection& connection) const;

 private:
  const DebeziumConfig* connector_;
  std::vector<Table> tables_;
  std::optional<std::chrono::steady_clock::time_point> listed_at_;
};

}  // namespace detoast::postgres
