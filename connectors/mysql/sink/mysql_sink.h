#pragma once

#include "connectors/kit/tables/sink_database.h"

namespace detoast::mysql {

const TableDialect& table_dialect();

}  // namespace detoast::mysql
