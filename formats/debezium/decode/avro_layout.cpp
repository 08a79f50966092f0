#include "formats/debezium/decode/avro_layout.h"

#include <algorithm>

#include "formats/avro/json_bridge.h"
#include "processor/model/splice.h"

namespace detoast {
namespace {

using avro::Kind;
using Field = AvroLayout::Field;
using Role = FieldRole::Kind;

Field field_of(std::string_view name, const avro::Node& node) { return {name, &node, avro::Nullable(node)}; }

bool is(const Field& field, Kind kind) { return field.type.value->kind == kind; }

void open(Field& record) {
  const avro::Node& node = *record.type.value;
  for (std::size_t i = 0; i < node.parts.size(); ++i) record.inner.push_back(field_of(node.names[i], *node.parts[i]));
}

FieldRole::Holds holds(const Field& field) {
  using Holds = FieldRole::Holds;
  if (is(field, Kind::int64) || is(field, Kind::int32)) return Holds::integer;
  return is(field, Kind::string) ? Holds::text : is(field, Kind::boolean) ? Holds::boolean : Holds::other;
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
    shape_ = ValueShape::flattened;
    take_columns(root_, true);
    return;
  }
  shape_ = ValueShape::envelope;
  bool has_row = false;
  for (Field& field : root_.inner) {
    field.role = FieldRole::of_fact(field.name, holds(field));
    if (is(field, Kind::record) && field.name == "before") field.role = {Role::before};
    if (!is(field, Kind::record) || (field.name != "source" && (field.name != "after" || has_row))) continue;
    open(field);
    field.role = {field.name == "source" ? Role::source : Role::after};
    if (field.role.kind == Role::after) {
      has_row = true;
      take_columns(field, false);
      continue;
    }
    for (Field& member : field.inner)
      member.role = FieldRole::of_fact("source_" + std::string(member.name), holds(member));
  }
}

void AvroLayout::take_columns(Field& row, bool is_flattened) {
  for (Field& field : row.inner) {
    field.role = is_flattened ? FieldRole::in_flattened_row(field.name, holds(field)) : FieldRole{Role::column};
    if (field.role.kind == Role::column) columns_.push_back(field.type);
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

// A null that counts as a marker is the index of its union, which must become that of the value. A marker that
// stands for NULL goes with the index before it.
void AvroLayout::splice(std::string_view record, const Event& event, std::vector<std::string_view>& pieces,
                        std::string& /*scratch*/) const {
  const auto index_of = [](int branch) { return branch == 0 ? std::string_view("\0", 1) : "\x02"; };
  splice_in_place(record, event, pieces, [&](std::size_t i) -> Replacement {
    const Cell& cell = event.cells[i];
    if (cell.presence == Presence::null)
      return {{cell.marker.data() - 1, cell.marker.size() + 1}, index_of(columns_.at(i).null_branch)};
    return {cell.marker, cell.marker_form == MarkerForm::none ? index_of(columns_.at(i).value_branch()) : "",
            cell.bytes};
  });
}

}  // namespace detoast
