#pragma once

#include <map>
#include <memory>

#include "connectors/kit/tables/sink_table.h"
#include "connectors/mysql/catalog/table_definition.h"

namespace detoast::mysql {

/// A column's type has the kind of its values. Its name is "varchar", "text" for a size in bytes, "char", "enum" or
/// "json"; "blob" or "binary"; or "unsigned" for such an integer. A type that is not supported has Kind::other.
struct MysqlDescription final : TableDescription {
  struct Details {
    std::string collation;
    std::vector<std::string> labels;
  };

  static const MysqlDescription& of(const TableDescription& table) {
    return static_cast<const MysqlDescription&>(table);
  }
  /// True if the column's equality tells all different texts apart.
  bool is_exact(const SinkColumn& column) const;

  /// By the column's name.
  std::map<std::string, Details> details;
  std::string engine;
  bool has_transactions = false;
  std::size_t unique_indexes = 0;
  bool has_triggers = false;
};

/// Null if there is no such table, or the user has no right to it.
std::shared_ptr<const MysqlDescription> describe_sink_table(Connection& connection, const QualifiedName& name);

/// The collation that tells all texts apart, even by the spaces at their ends.
std::string exact_collation(const Connection& connection);
/// The column that is created for a schema's. docs/sinks/mysql.md has the table.
SinkColumn created_column(const TableSchema& schema, std::size_t column);

}  // namespace detoast::mysql
