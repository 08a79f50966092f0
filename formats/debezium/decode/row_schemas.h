#pragma once

// The types that a record's schema gives the columns of its row.

#include <string_view>

#include "formats/avro/schema.h"
#include "formats/connect/connect_schema.h"

namespace detoast {

/// These return the fields of an envelope's `after` or, without `is_envelope`, those of a key or a flattened row. A
/// field of a type that Debezium does not write is left out.
std::vector<ConnectSchema> row_fields(std::string_view json_schema, bool is_envelope);
std::vector<ConnectSchema> row_fields(const avro::Node& root, bool is_envelope);

}  // namespace detoast
