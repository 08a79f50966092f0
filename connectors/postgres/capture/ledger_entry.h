#pragma once

#include <fmt/core.h>

#include <string>

#include "connectors/postgres/client/connection.h"

namespace detoast::postgres {

/// How a capture notes that it has made a "slot" or a "publication", or added a "table" to one that is not its own, in
/// the database of this connection.
inline std::string ledger_entry(std::string_view kind, std::string_view system_id, const Connection& connection,
                                std::string_view name) {
  return fmt::format("{} {} {} {}", kind, system_id, quote_name(connection.database()), name);
}

}  // namespace detoast::postgres
