#include "connectors/postgres/debezium/table_finder.h"

#include <fmt/core.h>

#include <algorithm>

#include "connectors/postgres/client/text_cursor.h"

namespace detoast::postgres {
namespace {

constexpr std::chrono::seconds list_lifetime{1};

Result list_tables(Connection& connection, std::string_view more_sql) {
  return connection.query(fmt::format(R"(
      SELECT nspname, relname{} FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
       WHERE relkind IN ('r', 'p') AND relpersistence = 'p' AND c.oid >= 16384)",
                                      more_sql));
}

}  // namespace

std::vector<TableFinder::Table> TableFinder::find(Connection& connection, std::string_view topic, bool is_routed,
                                                  const Table& known) {
  if (!listed_at_ || std::chrono::steady_clock::now() - *listed_at_ > list_lifetime) {
    const Result rows = list_tables(connection, "");
    tables_.clear();
    for (int i = 0; i < rows.rows(); ++i) tables_.push_back({rows.string(i, 0), rows.string(i, 1)});
    listed_at_ = std::chrono::steady_clock::now();
  }
  return tables_on_topic(tables_, connector_, topic, is_routed, known);
}

std::vector<KnownTable> TableFinder::known_tables(Connection& connection) const {
  const Result rows = list_tables(
      connection,
      ", ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped)");
  std::vector<KnownTable> known;
  known.reserve(static_cast<std::size_t>(rows.rows()));
  for (int i = 0; i < rows.rows(); ++i) {
    known.push_back(as_known_table(Table{rows.string(i, 0), rows.string(i, 1)}.label(),
                                   parse_text_array(rows.text(i, 2)), connector_));
  }
  return known;
}

}  // namespace detoast::postgres
