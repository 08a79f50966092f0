#include "processor/model/table_schema.h"

#include <algorithm>

#include "processor/base/quoted.h"

namespace detoast {

std::string table_id(std::string_view schema, std::string_view name) {
  return in_double_quotes(schema) + '.' + in_double_quotes(name);
}

std::string label_of_id(std::string_view id) {
  std::string label;
  // Each name's first quote is skipped, and so is the first of a doubled one.
  bool is_in_name = false;
  for (std::size_t i = 0; i < id.size(); ++i) {
    const bool is_doubled = is_in_name && id.substr(i).starts_with(R"("")");
    if (id[i] == '"' && !is_doubled) {
      is_in_name = !is_in_name;
    } else {
      label += id[is_doubled ? ++i : i];
    }
  }
  return label;
}

TableIdentity identify_table(std::string database, std::string schema, std::string name) {
  TableIdentity identity{std::move(database), std::move(schema), std::move(name)};
  identity.id = table_id(identity.schema, identity.name);
  identity.label = identity.schema + '.' + identity.name;
  return identity;
}

bool TableSchema::set_key(const std::vector<std::string>& names) {
  key.clear();
  key_columns.clear();
  for (const std::string& name : names) {
    const auto column = std::ranges::find(columns, name, &ColumnSchema::name);
    if (column == columns.end()) {
      set_key({});
      return false;
    }
    key.push_back(static_cast<std::size_t>(column - columns.begin()));
    put_text(key_columns, name);
  }
  return true;
}

std::optional<std::size_t> TableSchema::find_column(std::string_view name) const {
  const auto found = std::ranges::find(columns, name, &ColumnSchema::name);
  return found == columns.end() ? std::nullopt : std::optional(static_cast<std::size_t>(found - columns.begin()));
}

std::vector<std::string> TableSchema::key_names() const {
  std::vector<std::string> names;
  names.reserve(key.size());
  for (const std::size_t column : key) names.push_back(columns[column].name);
  return names;
}

}  // namespace detoast
