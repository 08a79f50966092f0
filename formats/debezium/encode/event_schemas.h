#pragma once

#include <span>
#include <string>

#include "formats/connect/connect_schema.h"
#include "formats/debezium/encode/event_options.h"

namespace detoast {

/// The columns, by rising index, whose NULLs Debezium's schema would refuse or turn into the default.
using OptionalColumns = std::vector<std::size_t>;

ConnectSchema key_schema(const TableSchema& table, const EventOptions& options);
/// The `made_optional` columns and their elements are optional, and have no default.
ConnectSchema envelope_schema(const TableSchema& table, const EventOptions& options,
                              const OptionalColumns& made_optional);

/// True if a NULL of this field, or in it, needs the column to be made optional.
bool loses_nulls(const ConnectSchema& field);
/// For a column that loses_nulls(): true if this value has such a NULL.
bool has_lost_null(const ConnectSchema& field, const Cell& cell, const DebeziumMapping& mapping);

}  // namespace detoast
