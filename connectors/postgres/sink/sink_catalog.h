#pragma once

#include <map>
#include <memory>
#include <span>

#include "connectors/kit/tables/sink_table.h"
#include "connectors/postgres/client/catalog.h"
#include "connectors/postgres/client/types.h"

namespace detoast::postgres {

struct PostgresDescription final : TableDescription {
  static const PostgresDescription& of(const TableDescription& table) {
    return static_cast<const PostgresDescription&>(table);
  }

  CatalogTable catalog;
  /// The user may read, insert, update and delete.
  bool is_writable = false;
  /// Those of `unique_keys` that ON CONFLICT can name. There are none if the table has a rule.
  std::vector<Names> conflict_keys;
};

/// Null if there is no such table.
std::shared_ptr<const PostgresDescription> describe_sink_table(Connection& connection, Types& types,
                                                               const QualifiedName& name);
/// The same for many, in a few statements.
std::vector<std::shared_ptr<const PostgresDescription>> describe_sink_tables(Connection& connection, Types& types,
                                                                             std::span<const QualifiedName> names);
void check_sink_rights(const Connection& connection, const PostgresDescription& table);

/// What this session's writes to a table set off.
struct WriteEffects {
  /// Nothing can tell in which order different rows are written, and equal keys have one text.
  bool ignores_order = false;
  /// Deleting a row can change others.
  bool is_referenced = false;
};
WriteEffects read_write_effects(Connection& connection, const CatalogTable& table, const Names& key);

std::string sql_of(const QualifiedName& name);

}  // namespace detoast::postgres
