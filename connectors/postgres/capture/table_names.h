#pragma once

// From the names and patterns that the user gives to tables.

#include <set>
#include <string>
#include <vector>

#include "connectors/postgres/capture/user_tables.h"
#include "connectors/postgres/client/catalog.h"

namespace detoast::postgres {

struct Matches {
  std::vector<Oid> tables;
  /// It was one relation's name, and no pattern.
  bool is_named = false;
  /// Those of the exclusions that match one of its tables.
  std::set<std::string> used_exclusions;
};

/// What a --table stands for, less the excluded ones. Throws ErrorKind::usage if it stands for nothing.
Matches match_tables(Connection& connection, const UserTables& tables, const std::string& text);

/// A message for each exclusion that is not among the `used` ones.
Names unused_exclusions(const Names& excluded, const std::set<std::string>& used);

/// Throws ErrorKind::usage if a table that only matches a pattern is to be left out.
void check_matched_table(Connection& connection, const PublishedTable& table, const CaptureOptions& options);

/// The tables to capture. One that was named must be fit for it; one that only matches a pattern is left out with a
/// warning if it is not.
std::vector<PublishedTable> resolve_tables(Connection& connection, const CaptureOptions& options);

}  // namespace detoast::postgres
