#include "formats/debezium/decode/connect_schemas.h"

#include <nlohmann/json.hpp>
#include <xxhash.h>

namespace detoast {
namespace {

using SchemaJson = nlohmann::json;

constexpr std::size_t max_cached_fields = 100'000;

const SchemaJson& member(const SchemaJson& object, const char* name) {
  static const SchemaJson nothing;
  const auto found = object.find(name);
  return found == object.end() ? nothing : *found;
}

std::string type_signature(const SchemaJson& field) {
  if (field.is_null()) return {};
  return member(field, "type").dump() + member(field, "name").dump() +
         member(member(field, "parameters"), "scale").dump() + type_signature(member(field, "items"));
}

std::uint16_t marker_forms(const SchemaJson& field) {
  const auto bit = [](MarkerForm form) { return static_cast<std::uint16_t>(1U << static_cast<unsigned>(form)); };
  const SchemaJson& type = member(field, "type");
  if (type == "bytes") return bit(MarkerForm::base64);
  if (type == "string") return bit(MarkerForm::text) | bit(MarkerForm::hstore_text);
  if (type == "map") return bit(MarkerForm::hstore_map);
  const SchemaJson& element = member(member(field, "items"), "type");
  if (element == "bytes") return bit(MarkerForm::base64_array);
  if (element == "string") return bit(MarkerForm::text_array) | bit(MarkerForm::uuid_array);
  return type == "array" ? bit(MarkerForm::number_array) : 0;
}

ConnectSchemas::Fields parse_fields(std::string_view schema_json, bool is_envelope) {
  const SchemaJson schema = SchemaJson::parse(schema_json, nullptr, false);
  const SchemaJson* row = &schema;
  for (const SchemaJson& field : member(schema, "fields")) {
    if (is_envelope && member(field, "field") == "after") row = &field;
  }
  ConnectSchemas::Fields fields;
  if (is_envelope && row == &schema) return fields;
  for (const SchemaJson& field : member(*row, "fields")) {
    const SchemaJson& name = member(field, "field");
    if (!name.is_string()) continue;
    const std::string signature = type_signature(field);
    fields[name.get<std::string>()] = {XXH32(signature.data(), signature.size(), 0) | 1U, marker_forms(field),
                                       SchemaMask::of(member(field, "parameters"))};
  }
  return fields;
}

}  // namespace

const ConnectSchemas::Fields& ConnectSchemas::columns(std::string_view schema_json, bool is_envelope) {
  const std::uint64_t hash = XXH3_64bits_withSeed(schema_json.data(), schema_json.size(), is_envelope ? 1 : 0);
  if (const auto found = by_hash_.find(hash); found != by_hash_.end()) return found->second;
  if (cached_fields_ > max_cached_fields) {
    by_hash_.clear();
    cached_fields_ = 0;
  }
  const Fields& fields = by_hash_[hash] = parse_fields(schema_json, is_envelope);
  cached_fields_ += fields.size() + 1;
  return fields;
}

}  // namespace detoast
