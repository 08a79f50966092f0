#include "connectors/iceberg/sink/schema_edit.h"

#include <fmt/core.h>

#include "connectors/iceberg/sink/iceberg_values.h"
#include "connectors/iceberg/sink/table_marks.h"
#include "connectors/iceberg/table/rewrite.h"
#include "processor/base/joined.h"
#include "processor/base/task.h"

namespace detoast::iceberg {
namespace {

[[noreturn]] void refuse_edit(
    const std::string& cause,
    const char* fix = "Drop the table in the sink and start again, which creates and fills it") {
  Refusal refusal(cause, Refusal::Reason::value, {}, fix);
  refusal.is_final = true;
  throw Refusal(refusal);
}

}  // namespace

Json& SchemaEdit::field_named(const std::string& name) {
  for (Json& field : schema_["fields"]) {
    if (field["name"] == name) return field;
  }
  refuse_edit(fmt::format("It has no column {}", name));
}

// The files of an earlier spec need the column too.
void SchemaEdit::refuse_if_partitioned_by(int id) const {
  for (const auto& [number, spec] : table_.metadata.specs) {
    if (std::ranges::count(spec.fields, id, &PartitionField::source_id) == 0) continue;
    constexpr const char* cause = "It is partitioned by that column";
    is_history(table_.metadata) ? refuse_edit(cause, "Go on in a new table, with --map") : refuse_edit(cause);
  }
}

void SchemaEdit::refuse_if_in_key(int id) const {
  if (std::ranges::count(key_ids_of(table_.metadata), id) > 0) refuse_edit("That column is in its key");
}

void SchemaEdit::add(Field field) {
  field.id = ++last_id_;
  if (field.type.is_list) field.element_id = ++last_id_;
  schema_["fields"].push_back(field_json(field));
}

void SchemaEdit::drop(const std::string& name) {
  const Json field = field_named(name);
  refuse_if_in_key(field["id"]);
  refuse_if_partitioned_by(field["id"]);
  std::erase(schema_["fields"].get_ref<Json::array_t&>(), field);
}

void SchemaEdit::allow_null(const std::string& name) {
  refuse_if_in_key(field_named(name)["id"]);
  field_named(name)["required"] = false;
}

void SchemaEdit::change_type(const std::string& name, const Type& type) {
  Json& json = field_named(name);
  const Field& from = *table_.metadata.field(name);
  Field to = from;
  to.type = type;
  // Nothing could bring back what a conversion loses of a history.
  if (is_history(table_.metadata) && !holds_every_value(from.type, type)) {
    json["name"] = fmt::format("{}_before_{}", name, last_id_ + 1);
    return add({.name = name, .type = type});
  }
  if (!is_promotion(from.type, type)) {
    refuse_if_partitioned_by(from.id);
    if (type.is_list || type.primitive == Primitive::float32 || type.primitive == Primitive::float64)
      refuse_if_in_key(from.id);
    to.id = ++last_id_;
    to.element_id = type.is_list ? ++last_id_ : 0;
    if (schema_.contains("identifier-field-ids"))
      std::ranges::replace(schema_["identifier-field-ids"].get_ref<Json::array_t&>(), Json(from.id), Json(to.id));
    if (table_.metadata.properties.contains(key_property))
      properties_[key_property] =
          joined(key_ids_of(table_.metadata), " ", [&](int id) { return std::to_string(id == from.id ? to.id : id); });
    rewrite(from, to);
  }
  json.update(field_json(to));
}

void SchemaEdit::rewrite(const Field& from, const Field& to) {
  const Task task({TaskState::Kind::setup, fmt::format("the new type of {} of {}", to.name, table_.label())});
  Fields fields = table_.metadata.fields;
  const auto column = static_cast<std::size_t>(&from - table_.metadata.fields.data());
  fields[column] = to;
  LiveFiles live(table_);
  DeletedRows deleted;
  deleted.read(table_, live.deletes, live.data);
  std::vector<Stored> converted;
  std::string value;
  const auto convert = [&](Row row) -> Row {
    if (!row[column]) return row;
    converted.assign(row.begin(), row.end());
    append_converted(value = "", to, from.type, row[column].value());
    converted[column] = value;
    return converted;
  };
  try {
    const Rewrite rows(table_, std::move(live.data), std::move(deleted), fields, convert, limits_);
    rewritten_ = {rows.new_files(), [](const ContentFile& /*file*/) { return true; }};
  } catch (const Refusal& refusal) {
    refuse_edit("An older row cannot be converted. " + refusal.cause());
  }
}

bool SchemaEdit::commit(Catalog& catalog) {
  TableUpdate update(table_.metadata);
  update.set_schema(table_.metadata, schema_, last_id_);
  if (!properties_.empty()) update.set_properties(properties_);
  if (!rewritten_) return catalog.commit(table_, update).has_value();
  // The new manifests describe the new schema.
  Table after = table_;
  after.metadata.schema = schema_;
  after.metadata.schema["schema-id"] = table_.metadata.highest_schema_id + 1;
  if (commit_snapshot(catalog, after, *rewritten_, std::move(update))) return true;
  table_.discard(rewritten_->added);
  return false;
}

}  // namespace detoast::iceberg
