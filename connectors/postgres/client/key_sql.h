#pragma once

#include <string>
#include <vector>

#include "connectors/kit/tables/key_condition.h"
#include "connectors/postgres/client/types.h"

namespace detoast::postgres {

/// SQL for a value, cast to the type. A domain's checks are left out, since that is described as its base type.
std::string cast_to(const Type& type, const std::string& value);
/// Compares a column of this type with a value that is of the type already.
KeyPart key_part(const Type& type, const std::string& column, std::string value);

/// Any number of keys as one text[] parameter for each of their columns, which unnest() turns back into rows.
struct KeyArrays {
  /// `columns` has each column's value in every key. They become the parameters from number `first` on.
  explicit KeyArrays(const std::vector<std::vector<std::string>>& columns, std::size_t first = 1);

  /// SQL for a part of the key in hand, as text.
  static std::string value(std::size_t part);
  /// The alias of unnest(), which no table's can be mistaken for.
  static constexpr const char* alias = R"("detoast wanted")";

  std::vector<std::string> parameters;
  /// For: unnest(ARGUMENTS) AS ALIAS(NAMES).
  std::string arguments;
  std::string names;
};

}  // namespace detoast::postgres
