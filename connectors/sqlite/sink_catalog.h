#pragma once

#include "connectors/sqlite/database.h"

namespace detoast::sqlite {

/// What SQLite does to a value that goes into a column, which follows from the name of the column's type.
enum class Affinity : std::uint8_t {
  none,
  text,    ///< It turns a number into a text.
  number,  ///< It turns a text that looks like a number into one.
  real,    ///< The same, and it turns an integer into a double.
};

Affinity affinity_of(std::string_view type_sql);

/// Null if there is no such table. It leaves out a unique index whose collation takes different texts for one.
std::shared_ptr<const TableDescription> describe_sink_table(Database& database, const QualifiedName& name);

/// The column that is created for a schema's. docs/sinks/sqlite.md has the table.
SinkColumn created_column(const ColumnSchema& column);

}  // namespace detoast::sqlite
