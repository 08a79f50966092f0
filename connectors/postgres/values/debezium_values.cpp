#include "connectors/postgres/values/debezium_values.h"

#include "connectors/postgres/values/numbers.h"
#include "connectors/postgres/values/temporal.h"
#include "connectors/postgres/values/text_cursor.h"
#include "processor/bytes.h"
#include "processor/json/json_text.h"

namespace detoast::postgres {
namespace {

using Kind = Type::Kind;

constexpr Oid smallint_oid{21};
constexpr Oid oid_oid{26};

void append_bytea(std::string& out, std::string_view text) {
  std::string bytes;
  if (!text.starts_with("\\x") || !decode_hex(text.substr(2), bytes)) TextCursor::fail();
  append_base64(out += '"', bytes);
  out += '"';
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

// Dimensions become nested arrays. Lower bounds are left out, as Debezium does.
void append_array(std::string& out, const Type& element, std::string_view text) {
  TextCursor cursor(text);
  cursor.until("{");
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
      append_debezium_value(out, element, unquoted);
    } else if (const std::string_view plain = cursor.until(stops); plain == "NULL") {
      out += "null";
    } else {
      append_debezium_value(out, element, plain);
    }
  }
}

}  // namespace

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

void append_debezium_value(std::string& out, const Type& type, std::string_view text) {
  switch (type.kind) {
    case Kind::text:
    case Kind::uuid:
    case Kind::other:
      return append_json_string(out, text);
    case Kind::boolean:
      out += text == "t" ? "true" : "false";
      return;
    case Kind::integer:
      out += text;
      return;
    case Kind::floating:
      return append_floating(out, text);
    case Kind::numeric:
      return append_numeric(out, text, type.modifier);
    case Kind::money:
      return append_money(out, text);
    case Kind::bytea:
      return append_bytea(out, text);
    case Kind::bits:
      return append_bits(out, text, type.modifier);
    case Kind::date:
      return append_date(out, text);
    case Kind::time:
      return append_time(out, text, type.modifier);
    case Kind::timetz:
      return append_timetz(out, text);
    case Kind::timestamp:
      return append_timestamp(out, text, type.modifier);
    case Kind::timestamptz:
      return append_timestamptz(out, text, type.modifier);
    case Kind::interval:
      return append_interval(out, text);
    case Kind::hstore: {
      std::string object;
      append_hstore_object(object, text);
      return append_json_string(out, object);
    }
    case Kind::vector:
      return append_vector(out, text);
    case Kind::array:
      return append_array(out, *type.element, text);
  }
}

MarkerForm default_marker_form(const Type& type) {
  if (type.kind == Kind::bytea) return MarkerForm::base64;
  if (type.kind == Kind::hstore) return MarkerForm::hstore_text;
  if (type.kind != Kind::array) return MarkerForm::text;
  const Type& element = *type.element;
  if (element.kind == Kind::text) return MarkerForm::text_array;
  if (element.kind == Kind::bytea) return MarkerForm::base64_array;
  if (element.kind == Kind::uuid) return MarkerForm::uuid_array;
  const bool is_int = element.kind == Kind::integer && element.base != smallint_oid && element.base != oid_oid;
  return is_int || element.kind == Kind::date ? MarkerForm::number_array : MarkerForm::text;
}

}  // namespace detoast::postgres
