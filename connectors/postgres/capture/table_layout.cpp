#include "connectors/postgres/capture/table_layout.h"

#include <algorithm>

#include "processor/debezium/config/debezium_config.h"

namespace detoast::postgres {

TableIdentity::TableIdentity(std::string database_name, std::string schema_name, std::string table_name,
                             std::string_view topic_prefix)
    : database(std::move(database_name)),
      schema(std::move(schema_name)),
      name(std::move(table_name)),
      id(quote_name(schema) + '.' + quote_name(name)),
      label(schema + '.' + name),
      topic(topic_name(std::string(topic_prefix) + '.' + label)) {}

void TableLayout::add_column(const std::string& name, Oid oid, Type type, const CatalogColumn* today) {
  Column& column = columns.emplace_back(Column{name, oid, std::move(type)});
  if (today == nullptr || today->type != oid) return;
  column.is_nullable = today->is_nullable;
  column.default_sql = today->default_sql;
  column.full_type_sql = today->full_type_sql;
  column.has_changeable_type = !today->type_evidence.empty();
  has_changeable_types |= column.has_changeable_type;
}

bool TableLayout::set_key(const Names& names) {
  key.clear();
  key_columns.clear();
  for (const std::string& name : names) {
    const auto column = std::ranges::find(columns, name, &Column::name);
    if (column == columns.end()) {
      set_key({});
      return false;
    }
    key.push_back(static_cast<std::size_t>(column - columns.begin()));
    put_text(key_columns, name);
  }
  return true;
}

void TableLayout::describe(Event& event) const {
  event.stream = Stream::watched;
  event.table = table->table_name();
  event.key_columns = key_columns;
}

}  // namespace detoast::postgres
