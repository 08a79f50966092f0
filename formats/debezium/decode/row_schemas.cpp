#include "formats/debezium/decode/row_schemas.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>

namespace detoast {
namespace {

using ConnectKind = ConnectSchema::Kind;

// The envelope, the row, an array and its item. The fields of a column's struct do not matter.
constexpr int max_row_depth = 4;

std::string text_in(const nlohmann::json& object, const char* name) {
  const auto found = object.find(name);
  return found != object.end() && found->is_string() ? found->get<std::string>() : "";
}

std::optional<ConnectSchema> connect_schema_of(const nlohmann::json& json, int depth) {
  static const std::map<std::string, ConnectKind> kinds{
      {"boolean", ConnectKind::boolean}, {"int8", ConnectKind::int16},    {"int16", ConnectKind::int16},
      {"int32", ConnectKind::int32},     {"int64", ConnectKind::int64},   {"float", ConnectKind::float32},
      {"double", ConnectKind::float64},  {"string", ConnectKind::string}, {"bytes", ConnectKind::bytes},
      {"array", ConnectKind::array},     {"map", ConnectKind::map},       {"struct", ConnectKind::structure}};
  const auto kind = kinds.find(text_in(json, "type"));
  if (kind == kinds.end() || depth > max_row_depth) return std::nullopt;
  ConnectSchema schema{.kind = kind->second,
                       .name = text_in(json, "name"),
                       .is_optional = json.contains("optional") && json["optional"] == true,
                       .default_json = json.contains("default") ? json["default"].dump() : "",
                       .field = text_in(json, "field")};
  if (const auto parameters = json.find("parameters"); parameters != json.end()) {
    for (const auto& [name, text] : parameters->items()) {
      if (text.is_string()) schema.parameters.emplace_back(name, text.get<std::string>());
    }
  }
  const auto add = [&](const nlohmann::json& part) {
    if (std::optional<ConnectSchema> read = connect_schema_of(part, depth + 1))
      schema.parts.push_back(std::move(*read));
  };
  if (schema.kind == ConnectKind::array && json.contains("items")) add(json["items"]);
  if (schema.kind == ConnectKind::structure && json.contains("fields")) std::ranges::for_each(json["fields"], add);
  if (schema.kind == ConnectKind::array && schema.parts.empty()) return std::nullopt;
  return schema;
}

std::optional<ConnectSchema> connect_schema_of(const avro::Node& node, int depth) {
  using avro::Kind;
  static const std::map<Kind, ConnectKind> kinds{
      {Kind::boolean, ConnectKind::boolean},   {Kind::int32, ConnectKind::int32},
      {Kind::int64, ConnectKind::int64},       {Kind::float32, ConnectKind::float32},
      {Kind::float64, ConnectKind::float64},   {Kind::string, ConnectKind::string},
      {Kind::bytes, ConnectKind::bytes},       {Kind::array, ConnectKind::array},
      {Kind::map, ConnectKind::map},           {Kind::record, ConnectKind::structure},
      {Kind::enumeration, ConnectKind::string}};
  const avro::Nullable nullable(node);
  const avro::Node& type = *nullable.value;
  const auto kind = kinds.find(type.kind);
  if (kind == kinds.end() || depth > max_row_depth) return std::nullopt;
  ConnectSchema schema{.kind = kind->second,
                       .name = type.connect_name,
                       .parameters = type.connect_parameters,
                       .is_optional = nullable.null_branch >= 0};
  if (schema.name == "int16") schema = {.kind = ConnectKind::int16, .is_optional = schema.is_optional};
  for (std::size_t i = 0; i < type.parts.size() && type.kind != Kind::map; ++i) {
    std::optional<ConnectSchema> part = connect_schema_of(*type.parts[i], depth + 1);
    if (part && type.kind == Kind::record) part->field = type.names[i];
    if (part) schema.parts.push_back(std::move(*part));
  }
  if (schema.kind == ConnectKind::array && schema.parts.empty()) return std::nullopt;
  return schema;
}

std::vector<ConnectSchema> fields_in(std::optional<ConnectSchema> root, bool is_envelope) {
  if (!root || root->kind != ConnectKind::structure) return {};
  if (!is_envelope) return std::move(root->parts);
  const auto after = std::ranges::find_if(root->parts, [](const ConnectSchema& part) { return part.field == "after"; });
  return after == root->parts.end() ? std::vector<ConnectSchema>() : fields_in(std::move(*after), false);
}

}  // namespace

std::vector<ConnectSchema> row_fields(std::string_view json_schema, bool is_envelope) {
  return fields_in(connect_schema_of(nlohmann::json::parse(json_schema, nullptr, false), is_envelope ? 1 : 2),
                   is_envelope);
}

std::vector<ConnectSchema> row_fields(const avro::Node& root, bool is_envelope) {
  return fields_in(connect_schema_of(root, is_envelope ? 1 : 2), is_envelope);
}

}  // namespace detoast
