#pragma once

#include "formats/debezium/encode/debezium_mapping.h"

namespace detoast::postgres {

/// The `source` block of Debezium's connector for Postgres.
ConnectSchema source_block_schema();
std::unique_ptr<SourceBlock> make_source_block(const TableIdentity& table, const std::string& server_name);

}  // namespace detoast::postgres
