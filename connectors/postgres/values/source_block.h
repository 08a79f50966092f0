#pragma once

#include "formats/debezium/draft/draft.h"

namespace detoast::postgres {

/// The `source` block of Debezium's connector for Postgres.
Part source_block(const TableName& table, const std::string& server_name);
/// As "XID:LSN".
FactValue transaction_id(const Occasion& occasion);

}  // namespace detoast::postgres
