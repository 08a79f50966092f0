// How Debezium's MySQL connector shows each type.
#pragma once

#include "formats/connect/connect_schema.h"
#include "formats/debezium/value_modes.h"
#include "processor/model/column_type.h"

namespace detoast::mysql {

ConnectSchema debezium_schema_of(const ColumnType& type, const ValueModes& modes);
void append_debezium_json(std::string& out, const ColumnType& type, std::string_view bytes, const ValueModes& modes);

}  // namespace detoast::mysql
