#include "connectors/postgres/values/topic_values.h"

#include <algorithm>
#include <array>

#include "connectors/postgres/client/text_cursor.h"
#include "connectors/postgres/values/debezium_values.h"
#include "connectors/postgres/values/numbers.h"
#include "connectors/postgres/values/temporal.h"
#include "formats/json/json_index.h"
#include "formats/json/json_text.h"
#include "processor/base/bytes.h"

namespace detoast::postgres {
namespace {

using Kind = Type::Kind;

// decimal.handling.mode makes it base64, a struct, decimal text or a double.
std::optional<std::string> numeric_key(const Type& type, JsonValue value, Arena& arena) {
  constexpr std::size_t exact_double_digits = 15;
  constexpr std::int64_t max_scale = 16'383;
  if (value.is(JsonType::number)) {
    return value.raw().size() <= exact_double_digits ? std::optional<std::string>(value.raw()) : std::nullopt;
  }
  const bool is_struct = value.is(JsonType::object);
  const std::string_view text = (is_struct ? value["value"] : value).text(arena);
  const std::optional<std::int64_t> scale =
      is_struct ? value["scale"].integer() : std::optional<std::int64_t>(fixed_scale(type.modifier));
  std::string unscaled;
  const bool is_base64 = scale && *scale >= -max_scale && *scale <= max_scale && decode_base64(text, unscaled);
  const bool is_decimal = !is_struct && has_only(text, "-.0123456789") &&
                          (scale.value_or(0) <= 0 || text.find('.') != std::string_view::npos);
  if (is_base64 == is_decimal) return std::nullopt;
  return is_base64 ? numeric_text(unscaled, *scale) : std::string(text);
}

// binary.handling.mode makes it base64 or hex.
std::optional<std::string> bytea_key(std::string_view text) {
  std::string bytes;
  const bool is_hex = text.size() % 2 == 0 && has_only(text, "0123456789abcdef");
  if (is_hex == decode_base64(text, bytes)) return std::nullopt;
  std::string literal = "\\x";
  if (is_hex) return literal.append(text);
  append_hex(literal, bytes);
  return literal;
}

std::optional<std::string> temporal_key(const Type& type, JsonValue value) {
  std::int64_t count = value.integer().value_or(0);
  if (!value.integer() || (type.kind != Kind::date && __builtin_mul_overflow(count, unit_us(type.modifier), &count))) {
    return std::nullopt;
  }
  // Infinities and other counts that Postgres would refuse would fail the whole query.
  constexpr std::int64_t max_days = 2'400'000;
  constexpr std::int64_t micros_per_day = 86'400'000'000;
  const std::int64_t days = type.kind == Kind::date ? count : count / micros_per_day;
  if (days < -max_days || days > max_days) return std::nullopt;
  if (type.kind == Kind::date) return date_text(count);
  if (type.kind == Kind::timestamp) return timestamp_text(count);
  return count >= 0 && count <= micros_per_day ? std::optional(time_text(count)) : std::nullopt;
}

/// True for the types without a marker whose JSON is the same under every configuration.
bool has_one_encoding(const Type& type) {
  if (type.kind != Kind::array) return type.kind == Kind::vector || type.kind == Kind::bits || type.kind == Kind::text;
  constexpr std::array kinds{Kind::boolean, Kind::integer, Kind::floating, Kind::text, Kind::uuid};
  return std::ranges::count(kinds, type.element->kind) > 0;
}

}  // namespace

std::optional<std::string> key_text(const Type& type, std::string_view json) {
  Arena arena;
  JsonIndex index;
  const JsonValue value = index.parse(arena.copy(json));
  const bool is_string = value.is(JsonType::string);
  switch (type.kind) {
    case Kind::text:
    case Kind::uuid:
    case Kind::timestamptz:
      return is_string ? std::optional<std::string>(value.text(arena)) : std::nullopt;
    case Kind::boolean:
    case Kind::integer:
    case Kind::floating:
      return is_string ? std::nullopt : std::optional<std::string>(json);
    case Kind::numeric:
      return numeric_key(type, value, arena);
    case Kind::bytea:
      return is_string ? bytea_key(value.text(arena)) : std::nullopt;
    case Kind::date:
    case Kind::time:
    case Kind::timestamp:
      return is_string ? std::optional<std::string>(value.text(arena)) : temporal_key(type, value);
    default:
      return std::nullopt;
  }
}

std::optional<Encoding> encode_like_topic(std::string& out, const Type& type, const Cell& cell, std::string_view text) {
  const MarkerForm form = cell.marker_form;
  if (form == MarkerForm::hstore_map && type.kind == Kind::hstore) {
    append_hstore_object(out, text);
    return Encoding::json_object;
  }
  if (form == MarkerForm::text) {
    // Only the modes `hex` and `string` give bytea and numeric this marker.
    if (type.kind == Kind::bytea) {
      text.remove_prefix(std::min<std::size_t>(text.size(), 2));
    } else if (type.kind != Kind::text && type.kind != Kind::numeric) {
      return std::nullopt;
    }
    append_json_string(out, text);
    return Encoding::json_string;
  }
  const bool is_unmapped_array = type.element && type.element->kind == Kind::other;
  if (form == MarkerForm::none ? !has_one_encoding(type) : form != marker_form(type) || is_unmapped_array)
    return std::nullopt;
  append_debezium_value(out, type, text);
  return out.starts_with('[') ? Encoding::json_array : Encoding::json_string;
}

}  // namespace detoast::postgres
