#include "sql/table.h"

namespace detoast::sql {

std::string Column::marker_test(std::string_view prefix) const {
  std::string test = test_parts.front();
  for (std::size_t i = 1; i < test_parts.size(); ++i) test.append(prefix).append(sql).append(test_parts[i]);
  return test;
}

}  // namespace detoast::sql
