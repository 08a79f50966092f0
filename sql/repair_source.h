#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "connectors/postgres/client/types.h"
#include "formats/debezium/config/debezium_config.h"
#include "sql/connector_names.h"
#include "sql/postgres/postgres_dialect.h"

namespace detoast::sql {

/// Where a sink table's values come from.
struct Origin {
  Table table;
  /// The source's columns for the sink's key, in its order.
  std::vector<Column> key;
  ConnectorNames names;
};

/// The Postgres database that a repair copies values from.
class RepairSource {
 public:
  /// Each of `mappings` is SOURCE_TABLE=SINK_TABLE. No value shows more than the `connector`, if there is one, sends.
  RepairSource(const std::string& dsn, const std::vector<std::string>& mappings, Dialect& sink,
               const DialectOptions& options, std::shared_ptr<const DebeziumConfig> connector);

  /// Nothing if the source has no table that fits.
  std::optional<Origin> find_origin(const Table& sink_table);
  /// These two throw ErrorKind::input if the source has nothing that fits.
  Origin origin_of(const Table& sink_table);
  static const Column& column_of(const Origin& origin, const Column& sink_column);

  /// Hands each key's current value to `take`, in the sink column's form, or with `values` false only says that the row
  /// is there. The values are never all in memory. Returns the keys that the source does not have.
  std::vector<Key> read(const Origin& origin, const Column& sink_column, std::span<const Key> keys, bool values,
                        const std::function<void(Replacement)>& take);

 private:
  void add_mapping(const std::string& mapping, Dialect& sink, const std::vector<Relation>& sink_relations);

  PostgresDialect source_;
  std::vector<Relation> relations_;
  /// By the sink table's id.
  std::map<std::string, Relation> mapped_;
  bool sink_has_schemas_;
  std::shared_ptr<const DebeziumConfig> connector_;
};

}  // namespace detoast::sql
