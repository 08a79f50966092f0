#pragma once

#include <string>
#include <vector>

#include "connectors/kit/options/arguments.h"
#include "connectors/kit/tables/sink_database.h"

namespace detoast {

inline constexpr Option map_option{"map", "SOURCE_TABLE=SINK_TABLE", "a table's name in a table sink, if it differs",
                                   nullptr, Option::Count::repeated};
inline constexpr Option create_tables_option{"create-tables", nullptr, "create the tables that a table sink lacks"};
inline constexpr Option schema_changes_option{
    "schema-changes", "stop|add|all",
    "follow none, those that lose nothing, or also drops and renames; stop by default, and add for SQLite and Iceberg"};
inline constexpr Option keep_rows_option{"keep-extra-rows", nullptr,
                                         "keep the rows that left the source with no event, as with a partition"};

struct TableOptions {
  TableOptions() = default;
  TableOptions(const Arguments& arguments, const TableDialect& dialect)
      : all(arguments),
        mappings(arguments.texts(map_option.name)),
        schema_changes(
            arguments.has(schema_changes_option.name)
                ? static_cast<SchemaChanges>(arguments.choice(schema_changes_option.name, {"stop", "add", "all"}))
                : dialect.default_schema_changes),
        creates_tables(arguments.has(create_tables_option.name) || schema_changes != SchemaChanges::stop),
        keeps_extra_rows(arguments.has(keep_rows_option.name)) {
    for (const std::string& mapping : mappings) split_mapping(mapping);
  }

  bool follows(const SchemaStep& step) const { return schema_changes >= step.followed_from; }

  /// For the dialect.
  Arguments all;
  /// As the user wrote them.
  std::vector<std::string> mappings;
  SchemaChanges schema_changes = SchemaChanges::stop;
  bool creates_tables = false;
  bool keeps_extra_rows = false;
};

}  // namespace detoast
