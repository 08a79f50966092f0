#include "formats/connect/connect_schema.h"

#include <array>
#include <charconv>

#include "formats/json/json_text.h"

namespace detoast {

ConnectSchema ConnectSchema::as(std::string field_name, bool optional) const {
  ConnectSchema copy = *this;
  copy.field = std::move(field_name);
  copy.is_optional = optional;
  return copy;
}

std::optional<int> ConnectSchema::number(std::string_view parameter) const {
  for (const auto& [its_name, text] : parameters) {
    int value = 0;
    if (its_name == parameter && std::from_chars(text.data(), text.data() + text.size(), value).ec == std::errc{})
      return value;
  }
  return std::nullopt;
}

// The order of the members is JsonConverter's, since a key's bytes choose its partition.
void ConnectSchema::append_json(std::string& out) const {
  constexpr std::array kinds{"boolean", "int16", "int32", "int64", "float",  "double",
                             "string",  "bytes", "array", "map",   "struct", "int8"};
  append_json_string(out += R"({"type":)", kinds.at(static_cast<std::size_t>(kind)));
  if (kind == Kind::array) parts[0].append_json(out += R"(,"items":)");
  if (kind == Kind::map) {
    parts[0].append_json(out += R"(,"keys":)");
    parts[1].append_json(out += R"(,"values":)");
  }
  if (kind == Kind::structure) {
    out += R"(,"fields":[)";
    for (const ConnectSchema& part : parts) part.append_json(out += &part == parts.data() ? "" : ",");
    out += ']';
  }
  out += is_optional ? R"(,"optional":true)" : R"(,"optional":false)";
  if (!name.empty()) append_json_string(out += R"(,"name":)", name);
  if (version != 0) out += R"(,"version":)" + std::to_string(version);
  if (!doc.empty()) append_json_string(out += R"(,"doc":)", doc);
  for (const auto& parameter : parameters) {
    append_json_string(out += &parameter == parameters.data() ? R"(,"parameters":{)" : ",", parameter.first);
    append_json_string(out += ':', parameter.second);
  }
  if (!parameters.empty()) out += '}';
  if (!default_json.empty()) out.append(R"(,"default":)").append(default_json);
  if (field) append_json_string(out += R"(,"field":)", *field);
  out += '}';
}

}  // namespace detoast
