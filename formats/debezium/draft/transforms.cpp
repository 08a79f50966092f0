#include "formats/debezium/draft/transforms.h"

#include <fmt/core.h>

#include <algorithm>

#include "detoast/error.h"

namespace detoast {
namespace {

[[noreturn]] void refuse_record(const std::string& transform, const Draft& draft, const std::string& why) {
  throw Error(ErrorKind::usage, fmt::format("{} cannot take the records of {}: {}", transform, draft.topic, why),
              "Connect would stop here too. Give the transform a predicate that keeps those records out");
}

void expect_struct(const std::string& transform, const Draft& draft, const Part& part) {
  if (!part.has_fields()) refuse_record(transform, draft, "it needs a struct of columns");
}

}  // namespace

bool RegexRouting::operator()(Draft& draft) const {
  draft.topic = regex.replace(draft.topic, replacement).value_or(draft.topic);
  return true;
}

bool TableRouting::operator()(Draft& draft) const {
  const std::string routed = topic.regex.replace(draft.topic, topic.replacement).value_or("");
  if (routed.empty()) return true;
  if (draft.key && !draft.key->is_null) {
    expect_struct(name, draft, *draft.key);
    draft.key->schema.name = schema_name(routed + ".Key", names);
    const std::string table =
        key_value ? key_value->regex.replace(draft.topic, key_value->replacement).value_or(draft.topic) : draft.topic;
    if (!key_field.empty()) draft.key->fields.push_back(Part::text(key_field, table));
  }
  if (draft.value && draft.is_envelope()) {
    draft.value->schema.name = schema_name(routed + ".Envelope", names);
    for (Part& part : draft.value->fields) {
      if (part.schema.field == "before" || part.schema.field == "after")
        part.schema.name = schema_name(routed + ".Value", names);
    }
  }
  draft.topic = routed;
  return true;
}

bool FieldExtraction::operator()(Draft& draft) const {
  std::optional<Part>& whole = draft.*side;
  if (!whole) return true;
  Part part = std::move(*whole);
  for (const std::string& step : path) {
    expect_struct(name, draft, part);
    const Part* const found = part.field(step);
    if (found == nullptr) refuse_record(name, draft, "they have no field " + step);
    Part inner = *found;
    inner.is_null |= part.is_null;
    part = std::move(inner);
  }
  part.schema.field.reset();
  if (replaces_nulls && !part.has_fields()) part.replace_nulls();
  whole = std::move(part);
  return true;
}

bool FieldReplacement::operator()(Draft& draft) const {
  std::optional<Part>& whole = draft.*side;
  if (!whole || whole->is_null) return true;
  expect_struct(name, draft, *whole);
  whole->schema.is_optional = false;
  std::vector<Part> kept;
  for (Part& part : whole->fields) {
    const std::string field = part.schema.field.value_or("");
    if (excluded.contains(field) || (!included.empty() && !included.contains(field))) continue;
    if (replaces_nulls && !part.has_fields()) part.replace_nulls();
    if (renames.contains(field)) part.schema.field = renames.at(field);
    const auto has_its_name = [&](const Part& other) { return other.schema.field == part.schema.field; };
    if (std::ranges::any_of(kept, has_its_name)) refuse_record(name, draft, "two of their fields get one name");
    kept.push_back(std::move(part));
  }
  whole->fields = std::move(kept);
  return true;
}

bool transform(Draft& draft, const std::vector<DraftTransform>& transforms) {
  return std::ranges::all_of(transforms, [&, topic = draft.topic](const DraftTransform& one) {
    if (draft.topic != topic) draft.deleted.reset();
    return one(draft);
  });
}

}  // namespace detoast
