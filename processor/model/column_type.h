#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

namespace detoast {

/// A column's type, in terms that mean the same for every source and then in the source's own. A domain is described
/// as its base type.
struct ColumnType {
  enum class Kind : std::uint8_t {
    text,   ///< Also enums, JSON and other types whose text is their value.
    other,  ///< Nothing is known of it but its text.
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
    geometry,  ///< A point, a line or another shape of the plane.
    array,
  };

  Kind kind = Kind::other;
  /// For an integer, a floating-point number or a vector's elements: the bits of the signed type that holds any value.
  int bits = 0;
  /// The digits of a decimal, or the length of a text or a bit string; absent if there is no limit.
  std::optional<int> size;
  /// The digits after the point of a decimal or a time; absent if a decimal can have any number.
  std::optional<int> scale;
  /// Only values of such a type can be withheld.
  bool is_variable_length = true;
  /// For an array.
  std::shared_ptr<const ColumnType> element;
  /// For an enum, its labels with commas between them.
  std::optional<std::string> labels;

  /// The source's name for the type, and the schema that has it, such as "int4" and "pg_catalog".
  std::string name;
  std::string schema;
  /// The source's numbers for the type and for its parameters, which are -1 if it has none.
  std::uint32_t id = 0;
  std::int32_t modifier = -1;
  /// The schema of its comparison operators, in a source that has such.
  std::string operator_schema;
  /// What separates its values in the source's text of an array.
  char delimiter = ',';
};

}  // namespace detoast
