#include "connectors/postgres/client/key_sql.h"

#include <fmt/core.h>

namespace detoast::postgres {

std::string cast_to(const Type& type, const std::string& value) {
  return value + "::" + quote_name(type.schema) + '.' + quote_name(type.name);
}

// A domain over an enum has no operators of its own.
KeyPart key_part(const Type& type, const std::string& column, std::string value) {
  return {type.labels ? cast_to(type, column) : column, std::move(value), quote_name(type.operator_schema)};
}

KeyArrays::KeyArrays(const std::vector<std::vector<std::string>>& columns, std::size_t first) {
  for (std::size_t i = 0; i < columns.size(); ++i) {
    parameters.push_back(array_literal(columns[i]));
    arguments += fmt::format("{}${}::text[]", i == 0 ? "" : ", ", first + i);
    names += fmt::format("{}k{}", i == 0 ? "" : ", ", i);
  }
}

std::string KeyArrays::value(std::size_t part) { return fmt::format("{}.k{}", alias, part); }

}  // namespace detoast::postgres
