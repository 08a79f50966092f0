#include "connectors/postgres/values/debezium_values.h"

#include <algorithm>
#include <charconv>

#include "connectors/postgres/client/text_cursor.h"
#include "connectors/postgres/values/geometry.h"
#include "connectors/postgres/values/numbers.h"
#include "connectors/postgres/values/temporal.h"
#include "formats/debezium/encode/java_values.h"
#include "formats/json/json_text.h"
#include "processor/base/bytes.h"

namespace detoast::postgres {
namespace {

using Kind = Type::Kind;

bool is_decimal(const Type& type) { return type.kind == Kind::numeric || type.kind == Kind::money; }

void append_decimal(std::string& out, const Type& type, std::string_view text, const ValueModes& modes) {
  const std::string amount = type.kind == Kind::money ? money_text(text) : std::string();
  if (type.kind == Kind::money) text = amount;
  const std::int32_t modifier = type.kind == Kind::money ? money_modifier : type.modifier;
  if (modes.decimal == DecimalMode::floating) return append_rounded(out, text);
  if (modes.decimal == DecimalMode::string) return append_decimal_string(out, text, modifier);
  if (modes.has_schemas && is_not_finite(text)) throw Error(ErrorKind::input, "a decimal that is not finite");
  if (modes.decimal_is_number && fixed_scale(modifier) && !is_not_finite(text))
    return append_scaled_digits(out, text, modifier);
  append_numeric(out, text, modifier);
}

/// `json` is a count of a unit of time, or stands for one.
void check_count(std::string_view json, const ValueModes& modes) {
  std::int64_t count = 0;
  if (!modes.has_schemas || std::from_chars(json.data(), json.data() + json.size(), count).ec == std::errc{}) return;
  throw Error(ErrorKind::input, "a time of more microseconds or nanoseconds than 64 bits can count");
}

void append_bytea(std::string& out, std::string_view text, BinaryMode mode) {
  if (mode == BinaryMode::hex && text.starts_with("\\x")) return append_json_string(out, text.substr(2));
  std::string bytes;
  if (!text.starts_with("\\x") || !decode_hex(text.substr(2), bytes)) TextCursor::fail();
  append_binary(out, bytes, mode);
}

void append_vector(std::string& out, std::string_view text) {
  TextCursor cursor(text);
  cursor.expect("[");
  out += '[';
  do {
    append_floating(out, cursor.until(",]"));
    out += cursor.peek();
  } while (cursor.skip(","));
  cursor.expect("]");
}

// The form is {1:0.5,7:2}/10. JsonConverter writes a map whose keys are no strings as pairs.
void append_sparse_vector(std::string& out, std::string_view text) {
  TextCursor size(text.substr(text.rfind('/') + 1));
  append_number(out += R"({"dimensions":)", size.digits());
  out += R"(,"vector":[)";
  TextCursor cursor(text);
  cursor.expect("{");
  while (!cursor.skip("}")) {
    out += cursor.skip(",") ? ",[" : "[";
    append_number(out, cursor.digits());
    cursor.expect(":");
    append_floating(out += ',', cursor.until(",}"));
    out += ']';
  }
  out += "]}";
}

void append_text_as_bytes(std::string& out, std::string_view text, BinaryMode mode) {
  std::string bytea = "\\x";
  append_hex(bytea, text);
  append_bytea(out, bytea, mode);
}

// Dimensions become nested arrays. Lower bounds are left out, as Debezium does.
void append_array(std::string& out, const Type& element, std::string_view text, const ValueModes& modes) {
  TextCursor cursor(text);
  cursor.until("{");
  if (modes.has_schemas && cursor.skip("{{")) throw Error(ErrorKind::input, "an array of several dimensions");
  const std::string stops{element.delimiter, '}'};
  std::string unquoted;
  while (!cursor.empty()) {
    if (cursor.skip("{")) {
      out += '[';
    } else if (cursor.skip("}")) {
      out += ']';
    } else if (cursor.skip({&element.delimiter, 1})) {
      out += ',';
    } else if (cursor.peek() == '"') {
      cursor.quoted(unquoted);
      append_debezium_value(out, element, unquoted, modes);
    } else if (const std::string_view plain = cursor.until(stops); plain == "NULL") {
      out += "null";
    } else {
      append_debezium_value(out, element, plain, modes);
    }
  }
}

}  // namespace

bool is_unknown(const Type& type) {
  if (type.kind == Kind::array) return is_unknown(*type.element);
  return type.kind == Kind::other && !is_extension_struct(type, {.has_extension_structs = true});
}

bool is_left_out(const Type& type, UnknownTypes unknown) {
  if (unknown == UnknownTypes::left_out && is_unknown(type)) return true;
  if (unknown == UnknownTypes::text || type.kind != Kind::array) return false;
  const Type& item = *type.element;
  return item.kind == Kind::interval || item.kind == Kind::money || item.name == "xml";
}

bool is_extension_struct(const Type& type, const ValueModes& modes) {
  return modes.has_extension_structs && type.kind == Kind::other &&
         (type.name == "geometry" || type.name == "geography" || type.name == "sparsevec");
}

void append_hstore_object(std::string& out, std::string_view text) {
  TextCursor cursor(text);
  std::string part;
  out += '{';
  while (!cursor.empty()) {
    cursor.quoted(part);
    append_json_string(out, part);
    out += ':';
    cursor.expect("=>");
    if (cursor.skip("NULL")) {
      out += "null";
    } else {
      cursor.quoted(part);
      append_json_string(out, part);
    }
    if (cursor.skip(", ")) out += ',';
  }
  out += '}';
}

void append_debezium_value(std::string& out, const Type& type, std::string_view text, const ValueModes& modes) {
  const std::size_t start = out.size();
  if (modes.unknown == UnknownTypes::bytes && is_unknown(type)) return append_text_as_bytes(out, text, modes.binary);
  switch (type.kind) {
    case Kind::text:
    case Kind::uuid:
      return append_json_string(out, text);
    case Kind::other:
      if (!is_extension_struct(type, modes)) return append_json_string(out, text);
      return type.name == "sparsevec" ? append_sparse_vector(out, text) : append_postgis(out, type.name, text);
    case Kind::boolean:
      out += text == "t" ? "true" : "false";
      return;
    case Kind::integer:
      out += text;
      return;
    case Kind::floating:
      return append_floating(out, text);
    case Kind::numeric:
    case Kind::money:
      return append_decimal(out, type, text, modes);
    case Kind::bytea:
      return append_bytea(out, text, modes.binary);
    case Kind::bits:
      return append_bits(out, text, type.modifier);
    case Kind::date:
      return modes.time == TimeMode::iso_string ? append_iso_date(out, text) : append_date(out, text);
    case Kind::time:
      if (modes.time == TimeMode::iso_string) return append_iso_time(out, text);
      return append_time(out, text, time_unit(type.kind, type.modifier, modes.time));
    case Kind::timetz:
      return append_timetz(out, text);
    case Kind::timestamp:
      if (modes.time == TimeMode::iso_string) return append_iso_timestamp(out, text);
      append_timestamp(out, text, time_unit(type.kind, type.modifier, modes.time));
      return check_count(std::string_view(out).substr(start), modes);
    case Kind::timestamptz:
      return append_timestamptz(out, text, type.modifier);
    case Kind::interval:
      if (modes.interval_is_string) return append_iso_interval(out, text);
      append_interval(out, text);
      return check_count(std::string_view(out).substr(start), modes);
    case Kind::hstore: {
      if (modes.hstore_is_map) return append_hstore_object(out, text);
      std::string object;
      append_hstore_object(object, text);
      return append_json_string(out, object);
    }
    case Kind::vector:
      return append_vector(out, text);
    case Kind::geometry:
      return append_geometry(out, type.name, text);
    case Kind::array:
      return append_array(out, *type.element, text, modes);
  }
}

MarkerForm marker_form(const Type& type, const ValueModes& modes) {
  const bool is_array = type.kind == Kind::array;
  const Type& item = is_array ? *type.element : type;
  if (modes.unknown == UnknownTypes::bytes && is_unknown(type))
    return modes.binary == BinaryMode::bytes ? MarkerForm::base64 : MarkerForm::text;
  if (is_extension_struct(item, modes)) return MarkerForm::none;
  if (item.kind == Kind::date && modes.time == TimeMode::iso_string)
    return is_array ? MarkerForm::text_array : MarkerForm::none;
  if (item.kind == Kind::bytea && modes.binary == BinaryMode::bytes) {
    return is_array ? MarkerForm::base64_array : MarkerForm::base64;
  }
  if (item.kind == Kind::text || item.kind == Kind::other || item.kind == Kind::bytea ||
      (is_decimal(item) && modes.decimal == DecimalMode::string)) {
    return is_array ? MarkerForm::text_array : MarkerForm::text;
  }
  if (type.kind == Kind::hstore) return modes.hstore_is_map ? MarkerForm::hstore_map : MarkerForm::hstore_text;
  if (!is_array) return MarkerForm::none;
  if (item.kind == Kind::uuid) return MarkerForm::uuid_array;
  const bool is_int = item.kind == Kind::integer && item.name != "int2" && item.name != "oid";
  return is_int || item.kind == Kind::date ? MarkerForm::number_array : MarkerForm::none;
}

}  // namespace detoast::postgres
