#pragma once

#include <string>
#include <vector>

#include "connectors/postgres/capture/options.h"

namespace detoast::postgres {

inline constexpr std::string_view our_publication_comment = "Created by detoast";

/// Makes sure that a publication carries every change of the tables. It creates a missing one, and adds tables to one
/// that it created or that a connector would add them to; any other is only checked. On an error nothing has changed.
/// Returns the publication's OID.
Oid prepare_publication(Connection& connection, const CaptureOptions& options, const std::vector<CatalogTable>& tables);
/// If tables are read at all, the role can select what goes out of this one.
void check_may_read(Connection& connection, const CaptureOptions& options, const CatalogTable& table);

/// Throws what prepare_publication() would for these tables, but changes nothing.
void check_publishable(Connection& connection, const CaptureOptions& options, const std::vector<CatalogTable>& tables);
bool publication_exists(Connection& connection, const std::string& name);
/// It exists, and a capture made it.
bool is_our_publication(Connection& connection, const std::string& name);

/// Warns of each table whose updates Postgres refuses because the publication has it: of those given, and of all that a
/// publication of ours still lists.
void warn_of_failing_writes(Connection& connection, const std::string& name, const std::vector<CatalogTable>& tables);

/// For a table that has been captured: Postgres says nothing when it stops sending its changes. Returns true if it
/// warns of that. It also warns if the table has changed so that its updates are refused.
bool warn_unless_published(Connection& connection, const std::string& publication, std::string_view schema,
                           std::string_view name);

}  // namespace detoast::postgres
