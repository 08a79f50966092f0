#include "connectors/postgres/capture/plan.h"

namespace detoast::postgres {

void CapturePlan::add(Connection& connection, Types& types, CatalogTable table, const std::string& publication) {
  std::vector<SourceColumn>& streamed = columns.emplace_back();
  for (const std::string& name : read_membership(connection, table, publication).columns) {
    const CatalogColumn& column = *table.column(name);
    Type type = types.describe(connection, column.type, column.modifier);
    streamed.push_back({name, column.full_type_sql, std::move(type), !column.default_sql.empty()});
  }
  tables.push_back(std::move(table));
}

}  // namespace detoast::postgres
