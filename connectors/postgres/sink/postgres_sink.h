#pragma once

#include "connectors/kit/tables/sink_database.h"

namespace detoast::postgres {

const TableDialect& table_dialect();

}  // namespace detoast::postgres
