#include "connectors/iceberg/format/metadata.h"

#include <fmt/core.h>

#include <chrono>
#include <cstdio>

#include "detoast/error.h"
#include "processor/base/random_token.h"

namespace detoast::iceberg {
namespace {

constexpr std::array<std::string_view, 13> primitive_names{"boolean", "int",  "long",  "float",     "double",
                                                           "decimal", "date", "time",  "timestamp", "timestamptz",
                                                           "string",  "uuid", "binary"};

bool is_too_deep(std::string_view json) {
  constexpr int max_depth = 100;
  int depth = 0;
  bool is_in_text = false;
  for (std::size_t i = 0; i < json.size() && depth <= max_depth; i += json[i] == '\\' ? 2 : 1) {
    is_in_text ^= json[i] == '"';
    if (!is_in_text) depth += json[i] == '{' || json[i] == '[' ? 1 : json[i] == '}' || json[i] == ']' ? -1 : 0;
  }
  return depth > max_depth;
}

Type primitive_of(const Json& json) { return json.is_string() ? primitive_named(json) : Type(); }

Field field_in(const Json& json) {
  const Json& type = json.at("type");
  Field field{json.at("id"), json.at("name"), primitive_of(type), json.at("required")};
  if (!type.is_object() || type.at("type") != "list") return field;
  field.type = primitive_of(type.at("element"));
  field.type.is_list = true;
  field.element_id = type.at("element-id");
  field.is_element_required = type.at("element-required");
  return field;
}

/// The member if there is one, and otherwise null, which has no elements.
const Json& member(const Json& json, const char* name) {
  static const Json none;
  return json.contains(name) ? json[name] : none;
}

std::string essence_of(const Json& schema) {
  const Json& ids = member(schema, "identifier-field-ids");
  return schema.at("fields").dump() + Json(std::set<Json>(ids.begin(), ids.end())).dump();
}

// An old spec can have a column that has been dropped since.
void read_schemas_and_specs(const Json& json, TableMetadata& table) {
  std::map<int, Type> types;
  for (const Json& schema : json.at("schemas")) {
    table.highest_schema_id = std::max(table.highest_schema_id, schema.at("schema-id").get<int>());
    table.schema_ids[essence_of(schema)] = schema.at("schema-id");
    if (schema.at("schema-id") == table.schema_id) table.schema = schema;
    for (const Json& field : schema.at("fields")) types[field.at("id")] = primitive_of(field.at("type"));
  }
  for (const Json& field : table.schema.at("fields"))
    types[field.at("id")] = table.fields.emplace_back(field_in(field)).type;
  for (const Json& id : member(table.schema, "identifier-field-ids")) table.identifier_ids.push_back(id);
  for (const Json& given : json.at("partition-specs")) {
    PartitionSpec& spec = table.specs[given.at("spec-id")] = {given.at("spec-id")};
    for (const Json& field : given.at("fields")) {
      const int source = field.at("source-id");
      spec.fields.push_back({field.at("field-id"), source, field.at("name"),
                             Transform::parse(field.at("transform").get<std::string>()), types[source]});
    }
  }
}

void read_snapshots(const Json& json, Snapshots which, TableMetadata& table) {
  if (const Json& id = member(json, "current-snapshot-id"); !id.is_null() && id != -1)
    table.named_ids.insert(table.current_id.emplace(id));
  for (const Json& reference : member(json, "refs"))
    table.named_ids.insert(reference.at("snapshot-id").get<std::int64_t>());
  for (const Json& snapshot : member(json, "snapshots")) {
    const std::int64_t id = snapshot.at("snapshot-id");
    if (which == Snapshots::named && !table.named_ids.contains(id)) continue;
    table.snapshots[id] = {id, snapshot.value("sequence-number", std::int64_t{0}), snapshot.at("timestamp-ms"),
                           snapshot.at("manifest-list"), snapshot.value("summary", Properties())};
    if (const Json& parent = member(snapshot, "parent-snapshot-id"); !parent.is_null())
      table.snapshots[id].parent_id = parent.get<std::int64_t>();
  }
  if (table.current_id && table.current() == nullptr)
    throw Error(ErrorKind::failed, "the metadata lacks its current snapshot");
}

}  // namespace

Json parse_json(std::string_view text, std::string_view what) {
  Json json = is_too_deep(text) ? Json() : Json::parse(text, nullptr, false);
  if (!json.is_object())
    throw Error(ErrorKind::failed, fmt::format("{} is not a JSON object of at most 100 levels", what));
  return json;
}

TableMetadata TableMetadata::parse(const Json& json, Snapshots which) try {
  if (const int version = json.at("format-version"); version != 2) {
    throw Error(ErrorKind::usage,
                fmt::format("it has Iceberg's format version {}, and detoast writes version 2", version),
                version < 2 ? "Set its property format-version to 2" : "Let detoast create the table");
  }
  TableMetadata table{.uuid = json.at("table-uuid"),
                      .location = json.at("location"),
                      .schema_id = json.at("current-schema-id"),
                      .last_column_id = json.at("last-column-id"),
                      .default_spec_id = json.at("default-spec-id"),
                      .properties = json.value("properties", Properties()),
                      .last_sequence = json.at("last-sequence-number"),
                      .updated_ms = json.at("last-updated-ms")};
  while (table.location.ends_with('/')) table.location.pop_back();
  read_schemas_and_specs(json, table);
  read_snapshots(json, which, table);
  return table;
} catch (const Json::exception& error) {
  throw Error(ErrorKind::failed, fmt::format("its metadata is malformed: {:.200}", error.what()));
}

const Field* TableMetadata::field(std::string_view name) const {
  const auto found = std::ranges::find(fields, name, &Field::name);
  return found == fields.end() ? nullptr : &*found;
}

const PartitionSpec& TableMetadata::spec(int id) const {
  if (!specs.contains(id))
    throw Error(ErrorKind::failed, fmt::format("the metadata of {} lacks the partition spec {}", location, id));
  return specs.at(id);
}

Type primitive_named(const std::string& name) {
  Type type{Primitive::decimal};
  if (std::sscanf(name.c_str(), "decimal(%2d ,%2d )", &type.precision, &type.scale) == 2)
    return type.precision > 0 && type.precision <= 38 && type.scale >= 0 && type.scale <= type.precision ? type
                                                                                                         : Type();
  return name == "decimal"
             ? Type()
             : Type{static_cast<Primitive>(std::ranges::find(primitive_names, name) - primitive_names.begin())};
}

std::string primitive_name(const Type& type) {
  if (type.primitive == Primitive::decimal) return fmt::format("decimal({}, {})", type.precision, type.scale);
  return std::string(type.primitive == Primitive::other ? "unknown"
                                                        : primitive_names.at(static_cast<std::size_t>(type.primitive)));
}

Json field_json(const Field& field) {
  Json type = primitive_name(field.type);
  if (field.type.is_list)
    type = {{"type", "list"},
            {"element-id", field.element_id},
            {"element", type},
            {"element-required", field.is_element_required}};
  return {{"id", field.id}, {"name", field.name}, {"required", field.is_required}, {"type", type}};
}

Json spec_fields_json(const PartitionSpec& spec) {
  Json fields = Json::array();
  for (const PartitionField& field : spec.fields)
    fields.push_back({{"name", field.name},
                      {"transform", field.transform.text()},
                      {"source-id", field.source_id},
                      {"field-id", field.id}});
  return fields;
}

TableUpdate::TableUpdate(const TableMetadata& base) {
  requirements.push_back({{"type", "assert-table-uuid"}, {"uuid", base.uuid}});
}

// A catalog adds no schema that the table has had before. It numbers any other itself, and -1 stands for that number.
void TableUpdate::set_schema(const TableMetadata& base, Json schema, int last_column_id) {
  requirements.push_back({{"type", "assert-current-schema-id"}, {"current-schema-id", base.schema_id}});
  requirements.push_back({{"type", "assert-last-assigned-field-id"}, {"last-assigned-field-id", base.last_column_id}});
  if (const auto earlier = base.schema_ids.find(essence_of(schema)); earlier != base.schema_ids.end())
    return updates.push_back({{"action", "set-current-schema"}, {"schema-id", earlier->second}});
  schema["schema-id"] = base.highest_schema_id + 1;
  updates.push_back({{"action", "add-schema"}, {"schema", std::move(schema)}, {"last-column-id", last_column_id}});
  updates.push_back({{"action", "set-current-schema"}, {"schema-id", -1}});
}

void TableUpdate::keep_snapshot(const TableMetadata& base) {
  requirements.push_back({{"type", "assert-ref-snapshot-id"},
                          {"ref", "main"},
                          {"snapshot-id", base.current_id ? Json(*base.current_id) : Json()}});
}

void TableUpdate::add_snapshot(const TableMetadata& base, const Snapshot& snapshot) {
  keep_snapshot(base);
  Json json{{"snapshot-id", snapshot.id},
            {"sequence-number", snapshot.sequence},
            {"timestamp-ms", snapshot.time_ms},
            {"manifest-list", snapshot.manifest_list},
            {"summary", snapshot.summary}};
  if (base.current_id) json["parent-snapshot-id"] = *base.current_id;
  const auto sets_schema = [](const Json& update) { return update["action"] == "add-schema"; };
  json["schema-id"] = std::ranges::any_of(updates, sets_schema) ? base.highest_schema_id + 1 : base.schema_id;
  updates.push_back({{"action", "add-snapshot"}, {"snapshot", std::move(json)}});
  updates.push_back(
      {{"action", "set-snapshot-ref"}, {"ref-name", "main"}, {"type", "branch"}, {"snapshot-id", snapshot.id}});
}

// Catalogs that are built on Iceberg before 1.9 take only one in each.
void TableUpdate::remove_snapshots(const std::vector<std::int64_t>& ids) {
  for (const std::int64_t id : ids)
    updates.push_back({{"action", "remove-snapshots"}, {"snapshot-ids", Json::array({id})}});
}

void TableUpdate::set_properties(const Properties& properties) {
  updates.push_back({{"action", "set-properties"}, {"updates", properties}});
}

std::int64_t now_ms() { return std::chrono::system_clock::now().time_since_epoch() / std::chrono::milliseconds(1); }

std::string random_uuid() {
  const std::string digits = random_token() + random_token();
  return fmt::format("{}-{}-4{}-a{}-{}", digits.substr(0, 8), digits.substr(8, 4), digits.substr(12, 3),
                     digits.substr(15, 3), digits.substr(18, 12));
}

}  // namespace detoast::iceberg
