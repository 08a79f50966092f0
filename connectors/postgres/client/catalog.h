#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "connectors/postgres/client/connection.h"
#include "processor/model/table_pattern.h"

namespace detoast::postgres {

using Names = std::vector<std::string>;

struct CatalogColumn {
  std::string name;
  int number = 0;
  Oid type{};
  std::int32_t modifier = -1;
  /// The type without its modifier, as SQL.
  std::string type_sql;
  /// The transaction that last changed its row in pg_attribute.
  std::string xmin;
  bool is_generated = false;
  bool is_nullable = true;
  /// As SQL; empty for none.
  std::string default_sql;
  /// The type with its modifier, as SQL.
  std::string full_type_sql;
  /// Changes when an enum or a composite within its type does, and so how stored values print. Empty if it has none, or
  /// cannot be withheld.
  std::string type_evidence;
  /// It is generated when it is read, and so is in no stream.
  bool is_virtual = false;
  /// GENERATED ALWAYS AS IDENTITY, which no UPDATE can set.
  bool is_always_identity = false;
  /// What the rows have that are older than the column, until the table is rewritten.
  std::optional<std::string> older_rows_value;
  /// The role has the right to read it.
  bool is_readable = false;
};

/// A table, or one of its partitions.
struct CatalogRelation {
  Oid oid{};
  std::string schema;
  std::string name;
  /// pg_class.relkind and relreplident.
  char kind = 'r';
  char identity = 'd';
  bool is_logged = true;
  Oid toast{};
  Oid file{};
  /// The transaction that made it a partition, and whether that one also created it.
  std::string attached_xmin;
  bool was_born_attached = false;
  /// By its statistics.
  std::uint64_t own_rows = 0;
  /// The role may use its schema.
  bool is_reachable = false;
  /// That applies to the role.
  bool has_row_security = false;
  Names primary_key;
  bool has_deferrable_key = false;
  /// The columns of its replica identity, unless that is FULL.
  Names identity_key;

  bool holds_rows() const { return kind != 'p'; }
  bool has_identity() const { return identity == 'f' || !identity_key.empty(); }
  std::string label() const { return schema + '.' + name; }
  std::string sql() const { return quote_name(schema) + '.' + quote_name(name); }
};

struct CatalogTable : CatalogRelation {
  std::vector<CatalogColumn> columns;
  /// The highest column number ever used.
  int last_column = 0;
  /// The relations that hold its rows: its leaf partitions, or itself.
  std::vector<CatalogRelation> leaves;
  int server_version = 0;

  const CatalogColumn* column(std::string_view column_name) const;
  Names column_names() const;
  /// True if all of its leaves have REPLICA IDENTITY FULL.
  bool has_full_identity() const;
  /// What to select from to get its own rows: an inheritance parent's are not its children's.
  std::string from_sql() const { return (holds_rows() ? "ONLY " : "") + sql(); }
  /// The columns that identify a row in every change: the primary key, or else the replica identity's index. Empty if
  /// there are none.
  Names row_key() const;
  bool has_deferrable_row_key() const { return has_deferrable_key && row_key() == primary_key; }
  std::uint64_t estimated_rows() const;
};

template <class Relations>
std::string oid_array(const Relations& relations) {
  Names oids;
  for (const CatalogRelation& relation : relations) oids.push_back(to_string(relation.oid));
  return array_literal(oids);
}

std::string oid_list(std::span<const Oid> oids);

/// Finds a relation by its exact names.
std::optional<Oid> find_relation(Connection& connection, std::string_view schema, std::string_view name);
/// Those that exist.
std::vector<Oid> find_relations(Connection& connection, std::span<const QualifiedName> names);
/// Nothing if it does not exist. Within a transaction, it describes the table as of that one's snapshot.
std::optional<CatalogTable> read_table(Connection& connection, Oid oid);
/// Those that exist, in order. It takes four statements for any number of them.
std::vector<CatalogTable> read_tables(Connection& connection, std::span<const Oid> oids);

}  // namespace detoast::postgres
