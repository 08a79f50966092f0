#pragma once

// The values of a MySQL table as a query gives them. Integers, binary strings and timestamps have their own kinds, and
// every other type is its text.

#include "formats/debezium/draft/debezium_mapping.h"

namespace detoast::mysql {

/// `data_type` and `column_type` are as information_schema.COLUMNS has them.
ColumnType polled_type(const std::string& data_type, const std::string& column_type);

const DebeziumMapping& polled_mapping();

}  // namespace detoast::mysql
