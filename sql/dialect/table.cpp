#include "sql/dialect/table.h"

#include <algorithm>

namespace detoast::sql {

std::string Column::marker_test(std::string_view prefix) const {
  std::string test = test_parts.front();
  for (std::size_t i = 1; i < test_parts.size(); ++i) test.append(prefix).append(sql).append(test_parts[i]);
  return test;
}

const Column* find_column(const Table& table, const std::string& name) {
  const auto lower = [](unsigned char c) { return std::tolower(c); };
  const Column* alike = nullptr;
  std::size_t alike_count = 0;
  for (const std::vector<Column>* columns : {&table.key, &table.columns}) {
    for (const Column& column : *columns) {
      if (column.name == name) return &column;
      if (!std::ranges::equal(column.name, name, {}, lower, lower)) continue;
      alike = &column;
      ++alike_count;
    }
  }
  return alike_count == 1 ? alike : nullptr;
}

}  // namespace detoast::sql
