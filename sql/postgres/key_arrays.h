#pragma once

#include <fmt/core.h>

#include <span>
#include <string>
#include <vector>

#include "connectors/postgres/connection.h"
#include "sql/table.h"

namespace detoast::sql {

/// Keys as one array parameter for each column, for: FROM unnest(ARGUMENTS) given(NAMES), the table t WHERE CONDITION.
struct KeyArrays {
  KeyArrays(std::span<const Column> columns, std::span<const Key> keys) {
    for (std::size_t i = 0; i < columns.size(); ++i) {
      std::vector<std::string> parts;
      parts.reserve(keys.size());
      for (const Key& key : keys) parts.push_back(key[i]);
      parameters.push_back(postgres::array_literal(parts));
      arguments += fmt::format("{}${}::text[]", i == 0 ? "" : ", ", i + 1);
      names += fmt::format("{}k{}", i == 0 ? "" : ", ", i);
      condition +=
          fmt::format("{}{} = given.k{}::{}", i == 0 ? "" : " AND ", columns[i].comparable("t."), i, columns[i].cast);
    }
  }

  std::vector<std::string> parameters;
  std::string arguments;
  std::string names;
  std::string condition;
};

}  // namespace detoast::sql
