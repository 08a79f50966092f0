#pragma once

// Checks that change nothing. Each failure is one message with its fix.

#include <string>
#include <vector>

#include "connectors/postgres/capture/options.h"

namespace detoast::postgres {

/// Those of --slot and --publication.
void check_names(const std::string& slot, const std::string& publication);

void check_version(const Connection& connection);
void check_wal_level(Connection& connection);
/// Both of those: the server can decode its log.
void check_server(Connection& connection);
/// Managed services grant replication through roles of their own, so only a try tells whether this role has it. `sql`
/// is a connection of the same role.
Connection connect_for_replication(Connection& sql, const CaptureOptions& options, const StopFlag& stop);
/// A standby keeps the catalog rows that its slots need.
void check_feedback(Connection& standby);
/// The application's commits would not wait for capture.
void check_not_synchronous(Connection& connection);

/// The relation is a table whose changes are logged.
void check_table(const CatalogTable& table);

/// The role can read the table's published columns, and all of its rows.
void check_readable(const Connection& connection, const CatalogTable& table, const Names& columns);

}  // namespace detoast::postgres
