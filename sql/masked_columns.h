#pragma once

#include "processor/debezium/config/debezium_config.h"
#include "sql/dialect.h"

namespace detoast::sql {

/// Debezium hashes or cuts its own marker in a masked column. This makes the table's columns match those forms too.
/// `source` is the table that the rows come from, if it is known; otherwise its name is taken to be the sink's.
void add_masked_markers(Dialect& sink, Table& table, const Table* source, const DebeziumConfig& connector,
                        const Markers& markers);

}  // namespace detoast::sql
