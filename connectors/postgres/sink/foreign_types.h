#pragma once

#include "connectors/kit/tables/sink_table.h"
#include "processor/model/column_type.h"

namespace detoast::postgres {

/// True for a type of another kind of database. Its cells are texts that Postgres reads, except that bytes are raw.
inline bool is_foreign(const ColumnType& type) { return type.schema.empty() && !type.name.empty() && !type.element; }

/// The built-in type that a created table has for it.
ColumnType own_type_for(const ColumnType& foreign);

/// These throw ErrorKind::usage for a name that another database allows and Postgres does not.
void check_table_name(const QualifiedName& table);
void check_column_name(const std::string& column);

/// Throws Refusal for MySQL's zero dates, and its times that are no time of day, unless the column can hold them.
void check_calendar(const QualifiedName& table, const SinkColumn& own, std::string_view text);

}  // namespace detoast::postgres
