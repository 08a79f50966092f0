#pragma once

#include <span>
#include <string>

#include "connectors/postgres/capture/pgoutput.h"
#include "connectors/postgres/capture/table_layout.h"
#include "connectors/postgres/events/connect_schema.h"
#include "connectors/postgres/values/debezium_values.h"

namespace detoast::postgres {

/// The columns, by rising index, whose NULLs Debezium's schema would refuse or turn into the default.
using Loosened = std::vector<std::size_t>;

ConnectSchema key_schema(const TableLayout& layout, const ValueModes& modes);
/// The `loosened` columns and their elements are optional, and have no default.
ConnectSchema envelope_schema(const TableLayout& layout, const ValueModes& modes, const Loosened& loosened);

/// True if a NULL of this field, or in it, needs the loosened schema.
bool is_tight(const ConnectSchema& field);
/// For a column that is_tight(): true if this value has such a NULL.
bool needs_loosening(const ConnectSchema& field, const pgoutput::TupleValue& value);

}  // namespace detoast::postgres
