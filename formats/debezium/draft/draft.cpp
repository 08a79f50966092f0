#include "formats/debezium/draft/draft.h"

#include <algorithm>

#include "formats/json/json_text.h"

namespace detoast {

Part Part::constant(ConnectSchema schema, std::string json) {
  const bool is_null = json == "null";
  return {.schema = std::move(schema), .json = std::move(json), .is_null = is_null};
}

Part Part::text(const std::string& name, std::string_view text, bool is_optional) {
  return constant(ConnectSchema{}.as(name, is_optional), json_string(text));
}

Part Part::of_fact(ConnectSchema schema, Fact fact) { return {.schema = std::move(schema), .slot = Slot{fact}}; }

Part Part::structure(ConnectSchema head, std::vector<Part> fields) {
  head.kind = ConnectSchema::Kind::structure;
  return {.schema = std::move(head), .fields = std::move(fields)};
}

const Part* Part::field(std::string_view name) const {
  const auto found = std::ranges::find_if(fields, [&](const Part& part) { return part.schema.field == name; });
  return found == fields.end() ? nullptr : &*found;
}

Part Part::as(std::string name) const {
  Part copy = *this;
  copy.schema.field = std::move(name);
  return copy;
}

ConnectSchema Part::whole_schema() const {
  ConnectSchema whole = schema;
  for (const Part& part : fields) whole.parts.push_back(part.whole_schema());
  return whole;
}

void Part::replace_nulls() {
  for (Part& part : fields) part.replace_nulls();
  if (slot && slot->null_json == "null" && !schema.default_json.empty()) slot->null_json = schema.default_json;
}

}  // namespace detoast
