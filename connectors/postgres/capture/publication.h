#pragma once

#include <string>
#include <vector>

#include "connectors/postgres/capture/captured_table.h"
#include "connectors/postgres/capture/options.h"
#include "processor/model/table_pattern.h"

namespace detoast::postgres {

inline constexpr std::string_view our_publication_comment = "Created by detoast";

/// Makes sure that a publication carries every change of the tables. It creates a missing one, and adds tables to one
/// that it created or that a connector would add them to; any other is only checked. On an error nothing has changed.
/// Brings the tables' memberships up to date, and returns the publication's OID.
Oid prepare_publication(Connection& connection, const CaptureOptions& options, std::span<PublishedTable> tables);
/// If tables are read at all, the role can select what goes out of this one.
void check_may_read(const Connection& connection, const CaptureOptions& options, const PublishedTable& table);

/// Throws what prepare_publication() would for these tables, but changes nothing.
void check_publishable(Connection& connection, const CaptureOptions& options, std::span<const PublishedTable> tables);
/// The same for one that the publication carries, without asking the server.
void check_published(const std::string& publication, const PublishedTable& table);
bool publication_exists(Connection& connection, const std::string& name);
/// It exists, and a capture made it.
bool is_our_publication(Connection& connection, const std::string& name);
/// The slots that captures have read with a publication of ours, as its comment lists them.
Names slots_in_comment(std::string_view comment);

/// Warns of each table whose updates Postgres refuses because the publication has it: of those given, and of all that a
/// publication of ours still lists.
void warn_of_failing_writes(Connection& connection, const std::string& name, std::span<const PublishedTable> tables);

/// For a table that has been captured: Postgres says nothing when it stops sending its changes.
void report_unpublished(const std::string& publication, const std::string& table_label);
/// For a captured table that the publication carries. Reports it if its changes may have gone unpublished since the
/// last call, and returns true if that is because another table has taken its name.
bool check_listing(CapturedTable& table, const PublishedTable& found, const std::string& publication);
/// Reports those of the tables that it does not carry, or may not always have, and warns of those whose updates
/// Postgres refuses.
void watch_publication(Connection& connection, const std::string& publication, std::span<CapturedTable* const> tables);

}  // namespace detoast::postgres
