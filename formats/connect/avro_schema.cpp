#include "formats/connect/avro_schema.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <array>
#include <set>

#include "detoast/error.h"
#include "formats/connect/names.h"
#include "processor/base/bytes.h"

namespace detoast {
namespace {

// The order of the members is the converters', so that a registry gives the same schema the same id.
using Json = nlohmann::ordered_json;
using Is = ConnectSchema::Kind;

/// Connect's own dates and times, as Avro calls them.
const char* logical_type_of(const std::string& name) {
  if (name == connect_date) return "date";
  if (name == connect_time) return "time-millis";
  return name == connect_timestamp ? "timestamp-millis" : nullptr;
}

/// Avro writes a default of bytes as a string with a character for each.
Json default_of(const ConnectSchema& schema) {
  Json value = Json::parse(schema.default_json);
  std::string bytes;
  if (schema.kind != Is::bytes || !decode_base64(value.get<std::string>(), bytes)) return value;
  std::string text;
  for (const char c : bytes) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte >= 0x80) text += static_cast<char>(0xC0U | byte >> 6U);
    text += static_cast<char>(byte >= 0x80 ? 0x80U | (byte & 0x3FU) : byte);
  }
  return text;
}

// A float's NaN has no form in Avro's JSON.
bool has_default(const ConnectSchema& schema) {
  const bool is_float = schema.kind == Is::float32 || schema.kind == Is::float64;
  return !schema.default_json.empty() && !(is_float && schema.default_json.starts_with('"'));
}

class Writer {
 public:
  /// `space` is the namespace of the record that it stands in.
  Json type(const ConnectSchema& schema, const std::string& space) {
    Json plain = schema.kind == Is::structure ? record(schema, space) : unnamed(schema, space);
    if (!schema.is_optional) return plain;
    return has_default(schema) ? Json::array({std::move(plain), "null"}) : Json::array({"null", std::move(plain)});
  }

 private:
  Json unnamed(const ConnectSchema& schema, const std::string& space) {
    constexpr std::array kinds{"boolean", "int", "int", "long", "float", "double", "string", "bytes", "array", "map"};
    Json type{{"type", kinds.at(static_cast<std::size_t>(schema.kind == Is::int8 ? Is::int32 : schema.kind))}};
    if (schema.kind == Is::array) type["items"] = this->type(schema.parts[0], space);
    if (schema.kind == Is::map && schema.parts[0].kind == Is::string) {
      type["values"] = this->type(schema.parts[1], space);
    } else if (schema.kind == Is::map) {
      // The keys of Avro's maps are strings.
      ConnectSchema entry{Is::structure, "io.confluent.connect.avro.MapEntry"};
      entry.parts = {schema.parts[0].as("key", false), schema.parts[1].as("value", schema.parts[1].is_optional)};
      type = {{"type", "array"}, {"items", this->type(entry, space)}};
    }
    const bool is_decimal = schema.name == connect_decimal;
    if (is_decimal) {
      type["scale"] = schema.number("scale").value_or(0);
      type["precision"] = schema.number("connect.decimal.precision").value_or(64);
    }
    annotate(type, schema, schema.name);
    if (schema.kind == Is::int16) type["connect.type"] = "int16";
    if (schema.kind == Is::int8) type["connect.type"] = "int8";
    // Avro's decimals have a scale from zero to their precision.
    if (is_decimal && type["scale"] >= 0 && type["scale"] <= type["precision"]) type["logicalType"] = "decimal";
    if (const char* const logical = logical_type_of(schema.name)) type["logicalType"] = logical;
    return type.size() == 1 ? type["type"] : type;
  }

  Json record(const ConnectSchema& schema, const std::string& outer_space) {
    const std::string full_name = schema_name(schema.name, NameMode::avro);
    const std::size_t dot = full_name.rfind('.');
    const std::string space = dot == std::string::npos ? "" : full_name.substr(0, dot);
    const std::string name = full_name.substr(dot + 1);
    if (!defined_.insert(full_name).second) return space == outer_space ? name : full_name;
    Json type{{"type", "record"}, {"name", name}};
    if (space != outer_space) type["namespace"] = space;
    Json fields = Json::array();
    std::set<std::string> names;
    for (const ConnectSchema& part : schema.parts) {
      const std::string its_name = field_name(part.field.value(), NameMode::avro);
      if (!names.insert(its_name).second) {
        throw Error(ErrorKind::input, fmt::format("two columns of {} have the name {} in Avro", space, its_name),
                    "Rename one");
      }
      Json field{{"name", its_name}, {"type", this->type(part, space)}};
      if (has_default(part) || part.is_optional) field["default"] = has_default(part) ? default_of(part) : Json();
      fields.push_back(std::move(field));
    }
    type["fields"] = std::move(fields);
    annotate(type, schema, full_name);
    return type;
  }

  static void annotate(Json& type, const ConnectSchema& schema, const std::string& name) {
    if (!schema.doc.empty()) type["connect.doc"] = schema.doc;
    if (schema.version != 0) type["connect.version"] = schema.version;
    for (const auto& [key, value] : schema.parameters) type["connect.parameters"][key] = value;
    if (has_default(schema)) type["connect.default"] = default_of(schema);
    if (!name.empty()) type["connect.name"] = name;
  }

  std::set<std::string> defined_;
};

}  // namespace

std::string avro_schema_text(const ConnectSchema& schema) {
  return Writer().type(schema, {}).dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace detoast
