#include "connectors/postgres/capture/plan.h"

#include "connectors/postgres/capture/table_layout.h"

namespace detoast::postgres {

PlannedTable plan_table(Connection& connection, Types& types, const CatalogTable& table,
                        const std::string& publication) {
  PlannedTable planned{.identity = identify_table(connection.database(), table.schema, table.name),
                       .key = table.row_key()};
  planned.is_key_deferrable = table.has_deferrable_key && planned.key == table.primary_key;
  planned.primary_key = table.primary_key;
  planned.has_whole_old_rows = table.has_full_identity();
  for (const std::string& name : read_membership(connection, table, publication).columns) {
    const CatalogColumn& column = *table.column(name);
    planned.columns.push_back(
        describe_column(name, column.type, types.describe(connection, column.type, column.modifier), &column));
  }
  return planned;
}

}  // namespace detoast::postgres
