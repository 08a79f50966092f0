#include "connectors/postgres/capture/table_layout.h"

#include "connectors/postgres/values/value_reader.h"

namespace detoast::postgres {

ColumnSchema describe_column(const std::string& name, Oid oid, Type type, const CatalogColumn* today) {
  ColumnSchema column{name, std::move(type), static_cast<std::uint32_t>(oid)};
  if (today == nullptr) return column;
  column.number = today->number;
  column.is_generated = today->is_generated;
  column.older_rows_value = today->older_rows_value;
  if (today->type != oid) return column;
  column.is_nullable = today->is_nullable;
  column.default_sql = today->default_sql;
  column.type_sql = today->full_type_sql;
  return column;
}

TableToday today_of(const CatalogTable& table, bool is_as_streamed) {
  TableToday today{static_cast<std::uint32_t>(table.oid), table.schema, table.name, {}, is_as_streamed};
  for (const CatalogColumn& column : table.columns) today.columns[column.number] = column.name;
  return today;
}

TableLayout::TableLayout()
    : TableSchema{
          .source = {.reports_schema_changes = true}, .encoding = Encoding::postgres_text, .values = &value_reader()} {}

void TableLayout::add_column(const std::string& name, Oid oid, Type type, const CatalogColumn* listed) {
  if (listed != nullptr && listed->type == oid && !listed->type_evidence.empty())
    changeable_types.push_back(columns.size());
  columns.push_back(describe_column(name, oid, std::move(type), listed));
}

}  // namespace detoast::postgres
