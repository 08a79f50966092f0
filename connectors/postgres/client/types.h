#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "connectors/postgres/client/connection.h"
#include "processor/model/column_type.h"

namespace detoast::postgres {

using Type = ColumnType;

/// Sets the type's modifier, and the size and the scale that follow from it.
void set_modifier(Type& type, std::int32_t modifier);
/// The scale that a numeric's modifier fixes, if any.
std::optional<int> fixed_scale(std::int32_t modifier);

/// Reads types from the catalog, once each.
class Types {
 public:
  /// A type that no longer exists is Kind::other.
  Type describe(Connection& connection, Oid oid, std::int32_t modifier);
  /// Has their labels read again.
  void forget_enums();

 private:
  Type read(Connection& connection, Oid oid);

  std::map<Oid, Type> known_;
};

}  // namespace detoast::postgres
