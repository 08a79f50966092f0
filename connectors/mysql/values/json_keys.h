#pragma once

#include "connectors/mysql/values/column_definition.h"
#include "formats/debezium/value_modes.h"
#include "formats/json/json_index.h"

namespace detoast::mysql {

/// The cell for a part of a key as Debezium's JSON has it, or as a text that SQL would take. Throws ErrorKind::input if
/// it is neither.
std::string cell_of_json(const ColumnDefinition& column, JsonValue json, const ValueModes& modes, Arena& arena);

}  // namespace detoast::mysql
