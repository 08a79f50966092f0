#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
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
    geometry,  ///< Postgres's own, not PostGIS.
    array,
  };

  /// SQL for a value, cast to the base type.
  std::string cast(const std::string& sql) const { return sql + "::" + quote_name(home) + '.' + quote_name(name); }
  /// SQL for a column, fit for the base type's operators. A domain over an enum has none of its own.
  std::string comparable(const std::string& sql) const { return labels ? cast(sql) : sql; }

  Kind kind = Kind::other;
  Oid base{};
  /// The base type's schema and name.
  std::string home;
  std::string name;
  /// Where its equality operator is.
  std::string schema = "pg_catalog";
  /// The type modifier, such as a precision; -1 for none.
  std::int32_t modifier = -1;
  /// Only values of such a type can be stored out of line.
  bool is_variable_length = true;
  /// What separates values of this type in an array.
  char delimiter = ',';
  std::shared_ptr<const Type> element;
  /// For an enum, its labels with commas between them.
  std::optional<std::string> labels;
};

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
