#include "formats/debezium/decode/avro_layout.h"

#include <algorithm>
#include <map>

#include "formats/avro/json_bridge.h"

namespace detoast {
namespace {

using avro::Kind;
using Field = AvroLayout::Field;
using Role = AvroLayout::Role;

Field field_of(std::string_view name, const avro::Node& node) { return {name, &node, avro::Nullable(node)}; }

bool is(const Field& field, Kind kind) { return field.type.value->kind == kind; }

void open(Field& record) {
  const avro::Node& node = *record.type.value;
  for (std::size_t i = 0; i < node.parts.size(); ++i) record.inner.push_back(field_of(node.names[i], *node.parts[i]));
}

/// `name` is the field's place in an envelope, with "source_" before those of `source`.
void assign_fact(Field& field, std::string_view name) {
  static const std::map<std::string_view, std::string_view ChangeFacts::*> texts{
      {"source_connector", &ChangeFacts::connector_type},
      {"source_name", &ChangeFacts::connector},
      {"source_db", &ChangeFacts::database},
      {"source_schema", &ChangeFacts::schema},
      {"source_table", &ChangeFacts::table}};
  static const std::map<std::string_view, ChangeFacts::Number ChangeFacts::*> numbers{
      {"source_lsn", &ChangeFacts::lsn},         {"source_txId", &ChangeFacts::xid},
      {"source_ts_us", &ChangeFacts::commit_us}, {"source_ts_ms", &ChangeFacts::commit_ms},
      {"ts_us", &ChangeFacts::sent_us},          {"ts_ms", &ChangeFacts::sent_ms}};
  if (const auto number = numbers.find(name);
      number != numbers.end() && (is(field, Kind::int64) || is(field, Kind::int32))) {
    field.role = Role::number;
    field.number = number->second;
  }
  if (name == "deleted" && (is(field, Kind::string) || is(field, Kind::boolean))) field.role = Role::deleted;
  if (!is(field, Kind::string)) return;
  if (name == "op") field.role = Role::op;
  if (name == "source_snapshot") field.role = Role::snapshot;
  if (const auto text = texts.find(name); text != texts.end()) {
    field.role = Role::text;
    field.text = text->second;
  }
}

}  // namespace

AvroLayout::AvroLayout(const avro::Node& root) : root_(field_of({}, root)) {
  if (!is(root_, Kind::record)) return;
  open(root_);
  const auto has = [&](std::string_view name, Kind kind) {
    return std::ranges::any_of(root_.inner, [&](const Field& field) { return field.name == name && is(field, kind); });
  };
  if (!has("op", Kind::string) ||
      !(has("source", Kind::record) || has("after", Kind::record) || has("before", Kind::record))) {
    shape_ = Shape::flattened;
    take_columns(root_, true);
    return;
  }
  shape_ = Shape::envelope;
  bool has_row = false;
  for (Field& field : root_.inner) {
    assign_fact(field, field.name);
    if (is(field, Kind::record) && field.name == "before") field.role = Role::before;
    if (!is(field, Kind::record) || (field.name != "source" && (field.name != "after" || has_row))) continue;
    open(field);
    field.role = field.name == "source" ? Role::source : Role::after;
    if (field.role == Role::after) {
      has_row = true;
      take_columns(field, false);
      continue;
    }
    for (Field& member : field.inner) assign_fact(member, "source_" + std::string(member.name));
  }
}

// ExtractNewRecordState names an added field after how it was asked for: "lsn" or "source.lsn".
void AvroLayout::take_columns(Field& row, bool is_flattened) {
  for (Field& field : row.inner) {
    if (is_flattened && is_added_field(field.name)) {
      assign_fact(field, field.name.substr(2));
      if (field.role == Role::none) assign_fact(field, "source_" + std::string(field.name.substr(2)));
    } else {
      field.role = Role::column;
      columns_.push_back(field.type);
    }
  }
}

std::optional<std::string> AvroLayout::to_json(std::size_t cell, std::string_view bytes) const {
  std::string json;
  avro::Reader reader(bytes);
  try {
    avro::append_as_json(json, reader, *columns_.at(cell).value, 16 * bytes.size() + 1024);
  } catch (const Error&) {
    return std::nullopt;
  }
  return json;
}

std::optional<std::string> AvroLayout::from_json(std::size_t cell, std::string_view json) const {
  std::string bytes;
  if (!avro::append_from_json(bytes, json, *columns_.at(cell).value)) return std::nullopt;
  return bytes;
}

std::string_view AvroLayout::instead_of_null(std::size_t cell) const {
  return columns_.at(cell).value_branch() == 0 ? std::string_view("\0", 1) : "\x02";
}

}  // namespace detoast
