#pragma once

// Checks that change nothing. Each failure is one message with its fix.

#include <string>
#include <vector>

#include "connectors/postgres/catalog.h"

namespace detoast::postgres {

/// The server can decode its log for this role.
void check_server(Connection& connection);

/// Finds a table by the name the user gave it, and checks that it can be captured.
CatalogTable resolve_table(Connection& connection, const std::string& name);

/// The role can read the table's published columns, and all of its rows.
void check_readable(Connection& connection, const CatalogTable& table, const Names& columns);

}  // namespace detoast::postgres
