#pragma once

#include "connectors/kit/findings.h"
#include "connectors/postgres/client/catalog.h"
#include "formats/debezium/decode/table_rules.h"

namespace detoast::postgres {

/// Samples a table, and adds its Exposure and what Debezium would make of it.
void check_exposure(Connection& sql, const CatalogTable& table, const DecoderOptions& options, bool is_for_capture,
                    Findings& findings);

}  // namespace detoast::postgres
