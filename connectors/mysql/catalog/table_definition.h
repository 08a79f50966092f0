#pragma once

#include "connectors/kit/source_definitions.h"
#include "connectors/mysql/catalog/server.h"
#include "connectors/mysql/values/column_definition.h"

namespace detoast::mysql {

struct TableDefinition {
  static TableDefinition read(ByteReader& reader);
  void append_to(std::string& out) const;

  const ColumnDefinition* column(std::string_view name) const;
  /// True if the state keeps the column's values, where the log withholds what `image` does.
  bool is_stored(const ColumnDefinition& column, RowImage image) const;
  /// It points at `identity`.
  TableSchema schema(const TableIdentity& identity, RowImage image) const;
  /// Changes when a key's text may come to mean another row, or another place in the key's order.
  std::string key_signature() const;
  /// True if the two have the same columns and key, whatever their defaults.
  bool has_layout_of(const TableDefinition& other) const;

  std::vector<ColumnDefinition> columns;
  /// The primary key or, without one, the unique index that the server takes for it; empty if there is neither.
  std::vector<std::string> key;
  bool has_primary_key = false;

  // These are not stored.
  bool has_transactions = true;
  std::string key_collations;
  std::vector<UniqueIndex> unique_indexes;
  /// The foreign keys that change its rows, each as "NAME (ON DELETE CASCADE)".
  std::vector<std::string> cascades;
};

/// Those of all databases but the server's own, without views.
std::vector<QualifiedName> list_tables(Connection& sql);
/// Nothing if there is no such table. It waits for a schema change that is committing, and within a transaction holds
/// off the next. Throws ErrorKind::usage for a table that cannot be read.
std::optional<TableDefinition> read_table(Connection& sql, const QualifiedName& name);
std::uint64_t estimate_rows(Connection& sql, const QualifiedName& name);
/// Stands in for the number that Postgres has for a table. It is never zero.
std::uint32_t table_number(const QualifiedName& name);

std::string sql_of(const QualifiedName& name);
/// The condition that finds it in information_schema.
std::string naming(const QualifiedName& name);
/// Out of the likes of: enum('a','it''s').
std::vector<std::string> quoted_texts_in(std::string_view sql);

}  // namespace detoast::mysql
