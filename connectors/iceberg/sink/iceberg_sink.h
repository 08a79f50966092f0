#pragma once

#include "connectors/kit/tables/sink_database.h"

namespace detoast::iceberg {

const TableDialect& table_dialect();

}  // namespace detoast::iceberg
