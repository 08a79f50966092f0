#include "connectors/iceberg/sink/iceberg_types.h"

#include <fmt/core.h>

#include <utility>

#include "connectors/iceberg/format/metadata.h"

namespace detoast::iceberg {
namespace {

int digits_of(const Type& type) {
  return type.primitive == Primitive::int32   ? 10
         : type.primitive == Primitive::int64 ? 19
                                              : type.precision - type.scale;
}

}  // namespace

Type type_for(const ColumnType& source) {
  using enum Primitive;
  using Kind = ColumnType::Kind;
  const int scale = source.scale.value_or(-1);
  switch (source.kind) {
    case Kind::boolean:
      return {boolean};
    case Kind::integer:
      return source.bits <= 32 ? Type{int32} : source.bits <= 64 ? Type{int64} : Type{decimal, 20};
    case Kind::floating:
      return {source.bits == 32 ? float32 : float64};
    case Kind::numeric:
      return source.size && *source.size <= max_decimal_digits && scale >= 0 && scale <= *source.size
                 ? Type{decimal, *source.size, scale}
                 : Type{string};
    case Kind::money:
      return {decimal, 19, source.scale.value_or(2)};
    case Kind::bytea:
      return {binary};
    case Kind::date:
      return {date};
    case Kind::time:
      return {time};
    case Kind::timestamp:
      return {timestamp};
    case Kind::timestamptz:
      return {timestamptz};
    case Kind::uuid:
      return {uuid};
    case Kind::vector:
      return {.primitive = source.bits == 64 ? float64 : float32, .is_list = true};
    case Kind::array: {
      Type type = source.element ? type_for(*source.element) : Type{.is_list = true};
      return std::exchange(type.is_list, true) ? Type{string} : type;
    }
    default:
      return {string};
  }
}

std::string type_sql(const Type& type) {
  return type.is_list ? fmt::format("array<{}>", primitive_name(type)) : primitive_name(type);
}

Type type_of(const SinkColumn& column) {
  constexpr std::string_view list_start = "array<";
  const std::string& sql = column.type_sql;
  const bool is_list = sql.starts_with(list_start);
  Type type = primitive_named(is_list ? sql.substr(list_start.size(), sql.size() - list_start.size() - 1) : sql);
  type.is_list = is_list;
  return type;
}

SinkColumn column_of(const Field& field) {
  using Kind = ColumnType::Kind;
  const bool is_text = field.type == Type{Primitive::string};
  return {.name = field.name,
          .type = {.kind = is_text ? Kind::text : Kind::other, .name = is_text ? "text" : ""},
          .type_sql = type_sql(field.type),
          .is_nullable = !field.is_required};
}

bool is_promotion(const Type& from, const Type& to) {
  using enum Primitive;
  if (from.is_list != to.is_list) return false;
  if (from.primitive == to.primitive) return from.scale == to.scale && from.precision <= to.precision;
  return (from.primitive == int32 && to.primitive == int64) || (from.primitive == float32 && to.primitive == float64);
}

bool holds_every_value(const Type& from, const Type& to) {
  using enum Primitive;
  if (is_promotion(from, to)) return true;
  if (to.primitive == string) return from.primitive != binary && (from.is_list || !to.is_list);
  if (from.is_list != to.is_list) return false;
  const bool is_exact = from.primitive == int32 || from.primitive == int64 || from.primitive == decimal;
  return (is_exact && to.primitive == decimal && from.scale <= to.scale && digits_of(from) <= digits_of(to)) ||
         (from.primitive == int32 && to.primitive == float64);
}

}  // namespace detoast::iceberg
