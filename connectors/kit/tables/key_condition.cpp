#include "connectors/kit/tables/key_condition.h"

#include <fmt/core.h>

#include <algorithm>

#include "processor/base/joined.h"

namespace detoast {
namespace {

std::string operator_sql(const KeyPart& part, std::string_view sign) {
  return part.operator_schema.empty() ? std::string(sign) : fmt::format("OPERATOR({}.{})", part.operator_schema, sign);
}

std::string compare(const KeyPart& part, std::string_view sign) {
  return fmt::format("{} {} {}", part.column, operator_sql(part, sign), part.value);
}

}  // namespace

std::string key_equals(std::span<const KeyPart> key) {
  return joined(key, " AND ", [](const KeyPart& part) { return compare(part, "="); });
}

std::string key_in_range(std::span<const KeyPart> key, KeyRange range, RowComparison rows) {
  const bool is_above = range == KeyRange::above;
  const char* const sign = is_above ? ">" : "<=";
  // A comparison of rows has one operator for all columns, and that of pg_catalog would order citext as text.
  const bool shares_operators =
      std::ranges::count(key, key.front().operator_schema, &KeyPart::operator_schema) == std::ssize(key);
  if (rows == RowComparison::indexed && shares_operators) {
    return fmt::format("({}) {} ({})", joined(key, ", ", &KeyPart::column), operator_sql(key.front(), sign),
                       joined(key, ", ", &KeyPart::value));
  }
  std::string sql = compare(key.back(), sign);
  for (std::size_t i = key.size() - 1; i-- > 0;) {
    sql = fmt::format("{} AND ({} OR {})", compare(key[i], is_above ? ">=" : "<="),
                      compare(key[i], is_above ? ">" : "<"), sql);
  }
  return sql;
}

}  // namespace detoast
