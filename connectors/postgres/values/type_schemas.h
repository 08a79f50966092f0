#pragma once

#include "connectors/postgres/values/debezium_values.h"
#include "formats/connect/connect_schema.h"

namespace detoast::postgres {

/// Debezium's schema for what append_debezium_value() writes.
ConnectSchema schema_of(const Type& type, const ValueModes& modes);
/// One of Debezium's own types, whose `name` follows "io.debezium.".
ConnectSchema debezium_schema(ConnectSchema::Kind kind, std::string_view name);
ConnectSchema enum_schema(std::string_view labels);

}  // namespace detoast::postgres
