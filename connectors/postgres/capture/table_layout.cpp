#include "connectors/postgres/capture/table_layout.h"

#include "connectors/postgres/values/value_reader.h"

namespace detoast::postgres {

ColumnSchema describe_column(const std::string& name, Oid oid, Type type, const CatalogColumn* today) {
  ColumnSchema column{name, std::move(type), static_cast<std::uint32_t>(oid)};
  if (today == nullptr || today->type != oid) return column;
  column.is_nullable = today->is_nullable;
  column.default_sql = today->default_sql;
  column.type_sql = today->full_type_sql;
  return column;
}

TableLayout::TableLayout()
    : TableSchema{
          .source = {.reports_schema_changes = true}, .encoding = Encoding::postgres_text, .values = &value_reader()} {}

void TableLayout::add_column(const std::string& name, Oid oid, Type type, const CatalogColumn* today) {
  if (today != nullptr && today->type == oid && !today->type_evidence.empty())
    changeable_types.push_back(columns.size());
  columns.push_back(describe_column(name, oid, std::move(type), today));
}

}  // namespace detoast::postgres
