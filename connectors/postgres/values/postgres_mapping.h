#pragma once

#include "formats/debezium/draft/debezium_mapping.h"

namespace detoast::postgres {

/// How Debezium's connector for Postgres shows a table.
const DebeziumMapping& debezium_mapping();

}  // namespace detoast::postgres
