#pragma once

#include "connectors/postgres/client/types.h"
#include "formats/debezium/config/column_mask.h"
#include "formats/debezium/value_modes.h"
#include "processor/base/arena.h"

namespace detoast::postgres {

/// Stars and hashes are for plain strings. Other texts and bytea can be cut too.
bool can_mask(const Type& type, const ColumnMask& mask);
/// Postgres's text of a value, as the mask leaves it. It lies in `text` or in `arena`.
std::string_view masked_text(const Type& type, std::string_view text, const ColumnMask& mask, BinaryMode binary,
                             Arena& arena);

}  // namespace detoast::postgres
