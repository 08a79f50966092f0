#pragma once

#include "connectors/kit/tables/sink_database.h"

namespace detoast::sqlite {

const TableDialect& table_dialect();

}  // namespace detoast::sqlite
