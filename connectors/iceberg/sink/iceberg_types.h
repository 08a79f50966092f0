#pragma once

// A source's types as Iceberg's, and which of those can take each other's values.

#include "connectors/iceberg/format/types.h"
#include "connectors/kit/tables/sink_table.h"

namespace detoast::iceberg {

constexpr int max_decimal_digits = 38;

/// A string, where Iceberg has nothing that holds the type's values.
Type type_for(const ColumnType& source);
/// As Spark's SQL writes it, such as "decimal(9, 2)" or "array<long>".
std::string type_sql(const Type& type);
Type type_of(const SinkColumn& column);
SinkColumn column_of(const Field& field);

bool holds_every_value(const Type& from, const Type& to);
/// True if Iceberg reads the files of the one type as the other.
bool is_promotion(const Type& from, const Type& to);

}  // namespace detoast::iceberg
