#include "connectors/kit/tables/sink_table.h"

#include <strings.h>

#include <algorithm>

namespace detoast {

bool TableDescription::is_same_name(std::string_view one, std::string_view other) const {
  if (!ignores_case) return one == other;
  return one.size() == other.size() && strncasecmp(one.data(), other.data(), one.size()) == 0;
}

const SinkColumn* TableDescription::column(std::string_view column_name) const {
  const auto found =
      std::ranges::find_if(columns, [&](const SinkColumn& one) { return is_same_name(one.name, column_name); });
  return found == columns.end() ? nullptr : &*found;
}

bool TableDescription::has_unique_key(const std::vector<std::string>& names) const {
  const auto is_same = [&](const std::string& one, const std::string& other) { return is_same_name(one, other); };
  return std::ranges::any_of(unique_keys,
                             [&](const auto& key) { return std::ranges::is_permutation(key, names, is_same); });
}

SinkTable::SinkTable(std::shared_ptr<const TableDescription> table, RowLayout rows)
    : description(std::move(table)), layout(std::move(rows)) {
  for (const ColumnSchema& column : layout.columns) {
    own_.push_back(description->column(column.name));
    if (!own_.back()->is_generated) writable.push_back(own_.size() - 1);
  }
}

std::optional<std::vector<std::size_t>> SinkTable::columns_of(const UniqueIndex& index) const {
  std::vector<std::size_t> columns;
  for (const std::string& name : index.columns) {
    const auto found = std::ranges::find(own_, description->column(name));
    if (found == own_.end()) return std::nullopt;
    columns.push_back(static_cast<std::size_t>(found - own_.begin()));
  }
  return columns.empty() ? std::nullopt : std::optional(columns);
}

}  // namespace detoast
