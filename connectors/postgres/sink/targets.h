#pragma once

#include <map>
#include <string>

#include "connectors/kit/capture_plan.h"
#include "connectors/postgres/client/catalog.h"
#include "connectors/postgres/client/types.h"
#include "connectors/postgres/sink/column_fit.h"
#include "connectors/postgres/sink/options.h"
#include "processor/model/batch.h"

namespace detoast::postgres {

/// The sink's table for one of the source's.
struct Target {
  /// Reads it from the catalog. Throws ErrorKind::usage, with the fix, unless such rows can be written to it.
  void check(Connection& connection, const std::vector<ColumnSchema>& columns, const Names& key);

  std::string source_label;
  /// No table of the sink has a trigger or a rule, so the session plans for our statements alone.
  bool is_planned_for = false;
  /// Nothing in the sink can tell in which order different rows are written, and equal keys have one text.
  bool ignores_order = false;
  CatalogTable table;
  /// Those of the table's columns.
  std::map<std::string, Type, std::less<>> types;
};

/// By the source table's id.
using Targets = std::map<std::string, Target, std::less<>>;

/// For each of the plan's tables, the schema and the name of its target.
std::vector<CatalogRelation> name_targets(Connection& connection, const CapturePlan& plan, const Names& mappings);
/// Throws if the table can have no target, or has none and none may be created.
bool has_target(Connection& connection, const PlannedTable& source, const CatalogRelation& name,
                const SinkOptions& options);
/// Checks it. One that `is_known` from earlier runs may lack columns: the events that need them may be far ahead.
Target open_target(Connection& connection, const PlannedTable& source, const CatalogRelation& name, bool is_known);

/// All of that for each table, and creates the missing ones. `known` are the sink's notes.
Targets prepare_targets(Connection& connection, const CapturePlan& plan, const SinkOptions& options,
                        const Notes& known);

}  // namespace detoast::postgres
