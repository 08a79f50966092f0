#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "connectors/postgres/connection.h"

namespace detoast::postgres {

/// What decides how a column's values are encoded. A domain is described as its base type.
struct Type {
  enum class Kind : std::uint8_t {
    text,   ///< Debezium sends Postgres's text.
    other,  ///< Debezium has no mapping, or one that we do not share.
    boolean,
    integer,
    floating,
    numeric,
    money,
    bytea,
    bits,
    date,
    time,
    timetz,
    timestamp,
    timestamptz,
    interval,
    uuid,
    hstore,
    vector,
    array,
  };

  Kind kind = Kind::other;
  Oid base{};
  /// Where its equality operator is.
  std::string schema = "pg_catalog";
  /// The type modifier, such as a precision; -1 for none.
  std::int32_t modifier = -1;
  /// Only values of such a type can be stored out of line.
  bool is_variable_length = true;
  /// What separates values of this type in an array.
  char delimiter = ',';
  std::shared_ptr<const Type> element;
};

/// Reads types from the catalog, once each.
class Types {
 public:
  /// A type that no longer exists is Kind::other.
  Type describe(Connection& connection, Oid oid, std::int32_t modifier);

 private:
  Type read(Connection& connection, Oid oid);

  std::map<Oid, Type> known_;
};

}  // namespace detoast::postgres
