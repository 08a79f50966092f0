#pragma once

#include "formats/debezium/config/debezium_config.h"
#include "sql/dialect/dialect.h"
#include "sql/repair_source.h"

namespace detoast::sql {

/// Debezium hashes or cuts its own marker in a masked column. This makes the table's columns match those forms too.
/// Without an `origin`, any of the connector's masks may be a column's, since a sink names its tables as it likes.
void add_masked_markers(Dialect& sink, Table& table, const Origin* origin, const DebeziumConfig& connector,
                        const Markers& markers);

}  // namespace detoast::sql
