#include "formats/debezium/draft/transforms.h"

namespace detoast {
namespace {

/// The struct of the envelope that holds a field which was named without one; empty for the envelope itself.
std::string_view home_of(std::string_view field) {
  if (field == "id" || field == "total_order" || field == "data_collection_order") return "transaction";
  return field == "op" || field == "ts_ms" || field == "ts_us" || field == "ts_ns" ? "" : "source";
}

/// Debezium leaves out a field that the envelope lacks.
void add_from(const Part& envelope, const std::vector<Flattening::Added>& wanted, std::vector<Part>& parts) {
  for (const auto& [path, name] : wanted) {
    const std::size_t dot = path.find('.');
    const std::string field = path.substr(dot + 1);
    const Part* home = envelope.field(dot == std::string::npos ? home_of(field) : path.substr(0, dot));
    if (home == nullptr || home->field(field) == nullptr) home = &envelope;
    const Part* const found = home->field(field);
    if (found == nullptr) continue;
    Part& added = parts.emplace_back(found->as(name));
    added.is_null |= home->is_null;
    added.schema.is_optional = true;
    added.schema.default_json.clear();
  }
}

}  // namespace

bool Flattening::operator()(Draft& draft) const {
  if (!draft.value || draft.value->is_null) {
    if (draft.deleted && deletes != Deletes::drop) add_from(*draft.deleted, headers, draft.headers);
    for (const Added& header : headers) {
      if (header.field == "op") draft.headers.push_back(Part::text(header.name, "d"));
    }
    return keeps_tombstones;
  }
  if (!draft.is_envelope()) return true;
  const Part envelope = std::move(*draft.value);
  const Part* const before = envelope.field("before");
  const Part* const after = envelope.field("after");
  const bool is_delete = after == nullptr || after->is_null;
  // With neither row, it is a truncate.
  if (is_delete && (before == nullptr || before->is_null || deletes == Deletes::drop)) return false;
  add_from(envelope, headers, draft.headers);
  if (is_delete && deletes == Deletes::tombstone) {
    draft.value.reset();
    return true;
  }
  Part& row = draft.value.emplace(is_delete ? *before : *after);
  row.schema.field.reset();
  row.is_null = is_delete && deletes == Deletes::null_row;
  if (row.is_null) return true;
  row.schema.is_optional = false;
  if (deletes == Deletes::rewrite) {
    if (replaces_nulls) row.replace_nulls();
    row.fields.push_back(Part::text("__deleted", is_delete ? "true" : "false", true));
  }
  add_from(envelope, fields, row.fields);
  return true;
}

}  // namespace detoast
