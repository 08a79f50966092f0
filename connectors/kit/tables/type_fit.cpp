#include "connectors/kit/tables/type_fit.h"

#include <algorithm>
#include <limits>

namespace detoast {
namespace {

using Kind = ColumnType::Kind;

/// How many digits after the point a number or a time can have.
int scale_of(const ColumnType& type) {
  return type.kind == Kind::integer ? 0 : type.scale.value_or(std::numeric_limits<int>::max());
}

bool is_one_of(const ColumnType& type, std::initializer_list<Kind> kinds) {
  return std::ranges::count(kinds, type.kind) > 0;
}

}  // namespace

bool loses_detail(const ColumnType& from, const ColumnType& to) {
  if (from.element && to.element) return loses_detail(*from.element, *to.element);
  const bool is_number = is_one_of(from, {Kind::integer, Kind::floating, Kind::numeric, Kind::money});
  const bool is_moment = is_one_of(from, {Kind::timestamp, Kind::timestamptz});
  switch (to.kind) {
    case Kind::floating:
      // A mantissa holds an integer of half its type's bits.
      if (from.kind == Kind::integer) return 2 * from.bits > to.bits;
      return from.kind == Kind::floating ? from.bits > to.bits : is_number;
    case Kind::integer:
    case Kind::money:
    case Kind::numeric:
      return is_number && scale_of(from) > scale_of(to);
    case Kind::date:
      return is_moment;
    case Kind::time:
    case Kind::timetz:
      return is_moment || (from.kind == Kind::timetz && to.kind == Kind::time) ||
             (is_one_of(from, {Kind::time, Kind::timetz}) && scale_of(from) > scale_of(to));
    case Kind::timestamp:
    case Kind::timestamptz:
      return is_moment && scale_of(from) > scale_of(to);
    case Kind::interval:
      return from.kind == Kind::interval && to.modifier >= 0 && to.modifier != from.modifier;
    case Kind::vector:
      return from.kind == Kind::vector && from.bits > to.bits;
    default:
      return false;
  }
}

}  // namespace detoast
