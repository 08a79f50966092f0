#pragma once

#include "connectors/mysql/capture/options.h"
#include "connectors/mysql/catalog/table_definition.h"

namespace detoast::mysql {

struct FoundTable {
  TableIdentity identity;
  TableDefinition definition;
};

/// True if the options choose a table of this name.
bool is_chosen(const QualifiedName& table, const CaptureOptions& options);
/// True if they give just this name, and not a pattern.
bool is_named(const QualifiedName& table, const CaptureOptions& options);

/// Throws ErrorKind::usage for a --table that matches none of these.
void check_patterns(const std::vector<QualifiedName>& all, const CaptureOptions& options);

/// Nothing if it is gone. Throws ErrorKind::usage if it cannot be captured.
std::optional<FoundTable> find_fit_table(Connection& sql, const Server& server, const QualifiedName& name);

/// Those that they choose today. Throws ErrorKind::usage if one that they name is missing or unfit, unless it has gone
/// while this process ran. One that only a pattern matches is then left out, with a warning.
std::vector<FoundTable> resolve_tables(Connection& sql, const Server& server, const CaptureOptions& options);
/// True if resolve_tables() would now return this one, which is chosen.
bool find_chosen_table(Connection& sql, const Server& server, const QualifiedName& name);
/// Each table that an option names may be in backticks.
TablePattern pattern_of(std::string text);

CapturePlan plan_of(const std::vector<FoundTable>& tables, const Server& server, const CaptureOptions& options);
/// What the binlog does not tell of a table's changes.
std::vector<Caveat> caveats_of(const FoundTable& table, const Server& server);

}  // namespace detoast::mysql
