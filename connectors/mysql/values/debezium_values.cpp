#include "connectors/mysql/values/debezium_values.h"

#include <fmt/core.h>

#include <charconv>

#include "connectors/kit/tables/plain_values.h"
#include "connectors/mysql/values/cell_forms.h"
#include "connectors/mysql/values/value_reader.h"
#include "formats/debezium/draft/logical_types.h"
#include "formats/debezium/encode/java_values.h"
#include "formats/json/json_text.h"
#include "processor/base/bytes.h"

namespace detoast::mysql {
namespace {

using Is = ConnectSchema::Kind;
using Kind = ColumnType::Kind;

// The connector has no mode in which times of day go by their precision.
TimeMode time_mode(const ValueModes& modes) {
  return modes.time == TimeMode::adaptive ? TimeMode::adaptive_micros : modes.time;
}

bool is_bigint(const ColumnType& type) { return type.name == "bigint unsigned"; }

ConnectSchema text_schema(const ColumnType& type) {
  if (!type.labels) return type.name == "json" ? debezium_schema(Is::string, "data.Json") : ConnectSchema{};
  ConnectSchema schema = enum_schema(*type.labels);
  if (type.name == "set") schema.name += "Set";
  return schema;
}

void append_as_double(std::string& out, std::string_view text) {
  double value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value);
  std::isfinite(value) ? append_java_double(out, value) : append_json_number(out, value);
}

void append_decimal(std::string& out, const ColumnType& type, std::string_view text, const ValueModes& modes) {
  if (is_bigint(type) && modes.unsigned_bigint != UnsignedMode::precise) {
    std::uint64_t number = 0;
    std::from_chars(text.data(), text.data() + text.size(), number);
    if (modes.unsigned_bigint == UnsignedMode::wrapped) return append_number(out, static_cast<std::int64_t>(number));
    if (modes.has_schemas && number > INT64_MAX)
      throw Error(ErrorKind::input,
                  "a number above 2^63 (for which there is --setting bigint.unsigned.handling.mode=precise)");
    return append_number(out, number);
  }
  if (!is_bigint(type) && modes.decimal == DecimalMode::floating) return append_as_double(out, text);
  if (!is_bigint(type) && modes.decimal == DecimalMode::string) return append_json_string(out, text);
  if (modes.decimal_is_number) return void(out += text);
  std::string digits(text);
  std::erase_if(digits, [](char c) { return c == '-' || c == '.'; });
  append_unscaled(out, text.starts_with('-'), digits);
}

void append_bit_field(std::string& out, std::string_view digits) {
  std::uint64_t number = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), number, 2);
  std::string bytes;
  put_little_endian(bytes, number);
  append_binary(out, std::string_view(bytes).substr(0, (digits.size() + 7) / 8), BinaryMode::bytes);
}

void append_time_of_day(std::string& out, const ColumnType& type, std::string_view text, TimeMode mode) {
  const std::int64_t micros = micros_of_time(text);
  const bool is_of_one_day = mode == TimeMode::iso_string || mode == TimeMode::connect;
  if (is_of_one_day && (micros < 0 || micros >= 86'400'000'000))
    throw Error(ErrorKind::input, "a time below zero or of 24 hours or more");
  if (mode == TimeMode::iso_string) return append_json_string(out, plain_time(micros) + 'Z');
  append_number(out, static_cast<std::int64_t>(in_unit(micros, time_unit(Kind::time, type.scale.value(), mode))));
}

// A zero date is null, or 1970 in a column that cannot be null.
void append_moment(std::string& out, const ColumnType& type, std::string_view text, const ValueModes& modes) {
  const std::optional<std::int64_t> micros = micros_since_1970(text);
  if (!micros && type.modifier != 0) return void(out += "null");
  if (!micros) text = type.kind == Kind::date ? "1970-01-01" : "1970-01-01 00:00:00";
  if (type.kind == Kind::timestamptz || modes.time == TimeMode::iso_string) {
    std::string iso(text.substr(0, text.find('+')));
    constexpr std::size_t point = 19;
    if (type.kind == Kind::timestamptz && type.scale > 0)
      iso.append(iso.size() == point ? "." : "").resize(point + 1 + static_cast<std::size_t>(*type.scale), '0');
    std::ranges::replace(iso, ' ', 'T');
    return append_json_string(out, iso + 'Z');
  }
  if (type.kind == Kind::date) return append_number(out, micros.value_or(0) / 86'400'000'000);
  const __int128 count = in_unit(micros.value_or(0), time_unit(type.kind, type.scale.value(), time_mode(modes)));
  if (modes.has_schemas && count != static_cast<std::int64_t>(count))
    throw Error(ErrorKind::input, "a time of more nanoseconds than 64 bits can count");
  fmt::format_to(std::back_inserter(out), "{}", count);
}

void append_shape(std::string& out, const ColumnType& type, std::string_view ewkb) {
  // An empty collection stands for no bytes at all.
  const std::string bytes = geometry_bytes(!ewkb.empty()          ? ewkb
                                           : type.name == "point" ? "010100000000000000000000000000000000000000"
                                                                  : "010700000000000000");
  ByteReader reader(bytes, "a geometry");
  const auto srid = from_little_endian<std::int32_t>(reader.take(4));
  const std::string_view wkb = reader.rest();
  out += '{';
  if (type.name == "point") {
    reader.take(5);
    for (const char* name : {R"("x":)", R"("y":)"}) {
      append_as_double(out += name, fmt::format("{}", from_little_endian<double>(reader.take(8))));
      out += ',';
    }
  }
  append_binary(out += R"("wkb":)", wkb, BinaryMode::bytes);
  out.append(R"(,"srid":)").append(srid == 0 ? "null" : std::to_string(srid));
  out += type.name == "point" ? "}" : R"(,"extensions":null})";
}

void append_floats(std::string& out, std::string_view text) {
  out += '[';
  for (std::size_t start = 1; start + 1 < text.size(); start = text.find_first_of(",]", start) + 1)
    append_as_double(out += start > 1 ? "," : "", text.substr(start));
  out += ']';
}

}  // namespace

ConnectSchema debezium_schema_of(const ColumnType& type, const ValueModes& modes) {
  switch (type.kind) {
    case Kind::boolean:
      return {Is::boolean};
    case Kind::integer:
      if (type.name == "year") return debezium_schema(Is::int32, "time.Year");
      return {type.name == "tinyint" ? Is::int8
              : type.bits == 16      ? Is::int16
              : type.bits == 32      ? Is::int32
                                     : Is::int64};
    case Kind::floating:
      return {type.bits == 32 ? Is::float32 : Is::float64};
    case Kind::numeric:
      if (is_bigint(type))
        return modes.unsigned_bigint == UnsignedMode::precise ? fixed_decimal_schema(0, 20) : ConnectSchema{Is::int64};
      if (modes.decimal == DecimalMode::precise) return fixed_decimal_schema(type.scale.value(), type.size.value());
      return {modes.decimal == DecimalMode::string ? Is::string : Is::float64};
    case Kind::bytea:
      return {modes.binary == BinaryMode::bytes ? Is::bytes : Is::string};
    case Kind::bits:
      return bits_schema(type.size.value());
    case Kind::date:
    case Kind::time:
    case Kind::timestamp:
      return temporal_schema(type.kind, type.scale.value_or(0), time_mode(modes));
    case Kind::timestamptz:
      return debezium_schema(Is::string, "time.ZonedTimestamp");
    case Kind::uuid:
      return debezium_schema(Is::string, "data.Uuid");
    case Kind::vector:
      return vector_schema(true);
    case Kind::other:
      return geometry_schema(type.name);
    default:
      return text_schema(type);
  }
}

void append_debezium_json(std::string& out, const ColumnType& type, std::string_view bytes, const ValueModes& modes) {
  switch (type.kind) {
    case Kind::boolean:
      return void(out += bytes == "1" ? "true" : "false");
    case Kind::integer:
      return void(out += bytes);
    case Kind::floating:
      return append_as_double(out, bytes);
    case Kind::numeric:
      return append_decimal(out, type, bytes, modes);
    case Kind::bytea:
      return append_binary(out, bytes, modes.binary);
    case Kind::bits:
      return append_bit_field(out, bytes);
    case Kind::time:
      return append_time_of_day(out, type, bytes, time_mode(modes));
    case Kind::date:
    case Kind::timestamp:
    case Kind::timestamptz:
      return append_moment(out, type, bytes, modes);
    case Kind::vector:
      return append_floats(out, bytes);
    case Kind::other:
      return append_shape(out, type, bytes);
    default:
      return append_json_string(out, bytes);
  }
}

}  // namespace detoast::mysql
