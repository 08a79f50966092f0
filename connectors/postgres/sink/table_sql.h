#pragma once

#include "connectors/kit/tables/schema_step.h"
#include "connectors/postgres/client/definitions.h"
#include "connectors/postgres/sink/sink_catalog.h"

namespace detoast::postgres {

/// The statements that create and change a sink's tables, with the types that they need. Without a Postgres `source`,
/// which may be null, it knows only what a schema says.
struct TableSql {
  SinkColumn column_for(const ColumnSchema& column) const;
  Names creation(const QualifiedName& table, const TableSchema& schema) const;
  Names addition(const TableDescription& table, const ColumnSchema& column,
                 const std::optional<std::string>& value) const;
  Names alteration(const TableDescription& table, const SinkColumn& own, const SinkColumn& wanted) const;
  Names renaming(const QualifiedName& from, const QualifiedName& to) const;
  /// For the labels, partitions and generated columns that the table lacks.
  std::vector<SchemaStep> own_steps(const PostgresDescription& table, const TableSchema& schema) const;
  /// For a table that is a partition of one of the `targets` in the sink, but is none in the source.
  std::optional<SchemaStep> step_to_stand_alone(const PostgresDescription& table, const TableIdentity& original,
                                                std::span<const QualifiedName> targets) const;

  Connection& sink;
  Definitions* source;
  /// The SQL of those built-in types that the sink has been asked for, by name and modifier.
  std::map<std::string, std::string>& built_in_types;
};

}  // namespace detoast::postgres
