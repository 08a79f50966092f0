#pragma once

// From the names and patterns that the user gives to tables.

#include <set>
#include <string>
#include <vector>

#include "connectors/postgres/capture/options.h"
#include "connectors/postgres/catalog.h"

namespace detoast::postgres {

/// [SCHEMA.]TABLE, read as SQL does or else exactly as it is written. A * stands for any text; such a pattern is read
/// as SQL does only if it matches no table as it is written.
class TablePattern {
 public:
  TablePattern(Connection& connection, const std::string& text);

  /// The relation that has exactly this name.
  std::optional<Oid> find(Connection& connection) const;
  bool matches(std::string_view schema, std::string_view name) const;
  /// The schema and the name for a table that is yet to be made.
  const Names& parts() const { return readings_.front(); }

 private:
  /// Each is a schema and a name.
  std::vector<Names> readings_;
};

/// The two sides of SOURCE_TABLE=SINK_TABLE, as --map takes it.
std::pair<std::string, std::string> split_mapping(const std::string& mapping);

struct Matches {
  std::vector<CatalogTable> tables;
  /// It was one relation's name, and no pattern.
  bool is_named = false;
  /// Those of the exclusions that match one of its tables.
  std::set<std::string> used_exclusions;
};

/// What a --table stands for, less the `excluded` ones. Throws ErrorKind::usage if it stands for nothing.
Matches match_tables(Connection& connection, const std::string& text, const Names& excluded);

/// A message for each exclusion that is not among the `used` ones.
Names unused_exclusions(const Names& excluded, const std::set<std::string>& used);

/// The tables to capture. One that was named must be fit for it; one that only matches a pattern is left out with a
/// warning if it is not.
std::vector<CatalogTable> resolve_tables(Connection& connection, const CaptureOptions& options);

}  // namespace detoast::postgres
