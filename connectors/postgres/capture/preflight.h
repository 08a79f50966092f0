#pragma once

// Checks that change nothing. Each failure is one message with its fix.

#include <string>
#include <vector>

#include "connectors/postgres/client/catalog.h"

namespace detoast::postgres {

/// Those of --slot and --publication.
void check_names(const std::string& slot, const std::string& publication);

void check_version(const Connection& connection);
void check_wal_level(Connection& connection);
void check_primary(Connection& connection);
void check_replication_right(Connection& connection);
/// All of those: the server can decode its log for this role.
void check_server(Connection& connection);
/// The application's commits would not wait for capture.
void check_not_synchronous(Connection& connection);

/// The relation is a table whose changes are logged.
void check_table(const CatalogTable& table);

/// The role can read the table's published columns, and all of its rows.
void check_readable(Connection& connection, const CatalogTable& table, const Names& columns);

}  // namespace detoast::postgres
