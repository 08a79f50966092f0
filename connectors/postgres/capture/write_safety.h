#pragma once

// Postgres lets anyone publish a table whose replica identity the publication cannot carry, and then refuses every
// UPDATE and DELETE of it. These find such tables. They change nothing.

#include <string>
#include <vector>

#include "connectors/postgres/client/membership.h"

namespace detoast::postgres {

/// Publishing the table would not make its updates fail for want of a replica identity.
void check_identity(const CatalogTable& table);
/// Nor for any other reason, in this publication or the one that capture would make of that name. A table that the
/// publication has already is not checked for generated columns: leaving it out would mend nothing.
void check_writes_survive(Connection& connection, const PublishedTable& table, const std::string& publication);

/// Throws if the publication has the table, and Postgres refuses its updates for that.
void check_writes_work(const PublishedTable& table, const std::string& publication);
/// The same as a warning.
void warn_if_writes_fail(const PublishedTable& table, const std::string& publication);

/// Why REPLICA IDENTITY FULL makes the table's updates fail once it is published; empty if it does not.
std::string explain_unsafe_full_identity(Connection& connection, const CatalogTable& table);

}  // namespace detoast::postgres
