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

bool is_plain_text(const ColumnType& type) {
  return type.kind == Kind::text && (type.name == "text" || type.name == "varchar");
}

bool has_room(const ColumnType& from, const ColumnType& to) { return !to.size || (from.size && from.size <= to.size); }

/// How many digits before the point a number can have.
int whole_digits_of(const ColumnType& type) {
  if (type.kind == Kind::integer) return (type.bits - 1) * 3 / 10 + 1;
  return type.size ? *type.size - type.scale.value_or(0) : std::numeric_limits<int>::max();
}

}  // namespace

bool holds_all(const ColumnType& from, const ColumnType& to) {
  if (from.element && to.element) return holds_all(*from.element, *to.element);
  if (is_plain_text(to)) return !to.size || (from.kind == Kind::text && has_room(from, to));
  if (loses_detail(from, to)) return false;
  switch (to.kind) {
    case Kind::integer:
      return from.kind == Kind::integer && from.bits <= to.bits;
    case Kind::floating:
      return is_one_of(from, {Kind::integer, Kind::floating});
    case Kind::numeric:
      return is_one_of(from, {Kind::integer, Kind::numeric}) && whole_digits_of(from) <= whole_digits_of(to);
    case Kind::timestamp:
      return is_one_of(from, {Kind::date, Kind::timestamp});
    case Kind::timestamptz:
      return is_one_of(from, {Kind::date, Kind::timestamp, Kind::timestamptz});
    default:
      return from.kind == to.kind && from.name == to.name && from.schema == to.schema && has_room(from, to);
  }
}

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
