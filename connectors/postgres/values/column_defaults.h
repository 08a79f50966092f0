#pragma once

// The values that Debezium makes up for a column, as JSON.

#include <string>

#include "connectors/postgres/values/debezium_values.h"
#include "processor/model/table_schema.h"

namespace detoast::postgres {

/// The default in the column's schema: a constant's value, or the type's zero for a function. Empty for none.
std::string default_json(const ColumnSchema& column, const ValueModes& modes);

/// What stands in the `before` of a delete for a NOT NULL column that Postgres did not send.
std::string filler_json(const ColumnSchema& column, const ValueModes& modes);

}  // namespace detoast::postgres
