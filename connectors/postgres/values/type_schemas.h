#pragma once

#include "connectors/postgres/values/debezium_values.h"
#include "formats/connect/connect_schema.h"

namespace detoast::postgres {

/// Debezium's schema for what append_debezium_value() writes.
ConnectSchema schema_of(const Type& type, const ValueModes& modes);

}  // namespace detoast::postgres
