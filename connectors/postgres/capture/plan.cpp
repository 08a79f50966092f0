#include "connectors/postgres/capture/plan.h"

#include <fmt/core.h>

#include "connectors/postgres/capture/table_layout.h"
#include "connectors/postgres/values/value_reader.h"

namespace detoast::postgres {

PlannedTable plan_table(Connection& connection, Types& types, const PublishedTable& table) {
  PlannedTable planned{.identity = identify_table(connection.database(), table.schema, table.name),
                       .key = table.row_key()};
  planned.is_key_deferrable = table.has_deferrable_row_key();
  planned.primary_key = table.primary_key;
  planned.has_whole_old_rows = table.has_full_identity();
  planned.today = today_of(table, true);
  planned.values = &value_reader();
  for (const std::string& name : table.membership.columns) {
    const CatalogColumn& column = *table.column(name);
    planned.columns.push_back(
        describe_column(name, column.type, types.describe(connection, column.type, column.modifier), &column));
  }
  return planned;
}

std::vector<Caveat> copy_caveats(const CapturePlan& plan) {
  std::vector<Caveat> caveats;
  for (const PlannedTable& table : plan.tables) {
    for (const ColumnSchema& column : table.columns) {
      if ((column.type.element ? *column.type.element : column.type).name != "oid") continue;
      caveats.push_back(
          {fmt::format("{} of {} may name large objects, whose contents are in no event, so the sink gets "
                       "only their numbers",
                       column.name, table.identity.label),
           "Copy the objects with pg_dump, or keep such values in a bytea column"});
    }
  }
  return caveats;
}

}  // namespace detoast::postgres
