#pragma once

#include "processor/model/column_type.h"

namespace detoast::postgres {

/// True for a type of another kind of database. Its cells are texts that Postgres reads, except that bytes are raw.
inline bool is_foreign(const ColumnType& type) { return type.schema.empty() && !type.name.empty() && !type.element; }

/// The built-in type that a created table has for it.
ColumnType own_type_for(const ColumnType& foreign);

}  // namespace detoast::postgres
