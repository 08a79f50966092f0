#pragma once

#include "connectors/kit/sink_type.h"
#include "connectors/kit/tables/sink_database.h"

namespace detoast {

/// Completes a type that has its names, with all that table sinks share. The dialect must outlive it.
SinkType table_sink_type(SinkType named, const TableDialect& dialect);

}  // namespace detoast
