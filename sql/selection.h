#pragma once

// From the user's names to tables and columns.

#include <optional>
#include <string>
#include <vector>

#include "processor/model/column_rules.h"
#include "sql/dialect/dialect.h"

namespace detoast::sql {

struct Selection {
  /// Empty for all of the user's tables.
  std::vector<std::string> tables;
  /// Only these columns, of the tables that they apply to.
  ColumnRules columns;
  Markers markers;
};

/// Finds [SCHEMA.]NAME, written as it is or quoted as in SQL. Throws ErrorKind::usage if it could be several.
std::optional<Relation> find_relation(const std::vector<Relation>& relations, std::string_view name,
                                      std::string_view home_schema);
/// Also throws if there is none, or if it is no table. `side` is "sink" or "source".
Relation require_table(const std::vector<Relation>& relations, std::string_view name, std::string_view home_schema,
                       std::string_view side);

/// The table of that name or, for a pattern, all of the user's that match it. Throws if there is none.
std::vector<Relation> match_tables(const std::vector<Relation>& relations, std::string_view name,
                                   std::string_view home_schema, std::string_view side);

/// Among the sink's `relations`: the named tables and those that inherit from them, or else all of the user's.
std::vector<Relation> select_relations(const Dialect& sink, const std::vector<Relation>& relations,
                                       const std::vector<std::string>& names);

struct SelectedTables {
  /// With only the selected columns that can hold a marker, or that a guard cannot protect.
  std::vector<Table> tables;
  /// The tables without a key. One that was named, and not only matched, is an error instead.
  std::vector<Relation> keyless;
};

SelectedTables select_tables(Dialect& sink, const Selection& selection);

}  // namespace detoast::sql
