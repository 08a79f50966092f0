#include "formats/debezium/decode/avro_decoder.h"

#include <algorithm>

#include "formats/avro/json_bridge.h"
#include "formats/json/json_text.h"

namespace detoast {
namespace {

using avro::Kind;
using Role = FieldRole::Kind;

bool allows(const avro::Node& collection, MarkerForm form) {
  if (collection.kind == Kind::map) return form == MarkerForm::hstore_map;
  const Kind item = avro::Nullable(*collection.parts[0]).value->kind;
  if (item == Kind::string) return form == MarkerForm::text_array || form == MarkerForm::uuid_array;
  if (item == Kind::bytes) return form == MarkerForm::base64_array;
  return (item == Kind::int32 || item == Kind::int64) && form == MarkerForm::number_array;
}

}  // namespace

void AvroDecoder::decode(const JsonRecord& record, const AvroLayout& layout, std::string_view body, Arena& arena,
                         Event& event) {
  avro::Reader reader(body);
  value_ = {.shape = layout.shape(), .body = body, .is_null = !reader.has_value(layout.root().type)};
  before_ = after_ = {};
  const char* const start = reader.place();
  if (!value_.is_null) {
    layout.shape() == ValueShape::other ? reader.skip(*layout.root().type.value)
                                        : read_fields(layout.root().inner, reader, event);
    if (layout.shape() == ValueShape::flattened) before_ = after_ = {layout.root().type.value, reader.since(start)};
  }
  reader.expect_end();
  event.topic.codec = &layout;
  events_.finish(
      record, value_, [this](bool is_old, std::string& json) { append_key_row(is_old, json); }, arena, event);
}

void AvroDecoder::append_key_row(bool is_old, std::string& json) const {
  const RowBytes& row = is_old ? before_ : after_;
  if (row.type == nullptr) return;
  avro::Reader reader(row.bytes);
  json = "{";
  for (std::size_t i = 0; i < row.type->parts.size(); ++i) {
    const char* const start = reader.place();
    reader.skip(*row.type->parts[i]);
    if (reader.since(start).size() > BinaryEvents::max_key_column_bytes) continue;
    append_json_string(json.append(json.size() > 1 ? "," : ""), row.type->names[i]);
    avro::Reader column(reader.since(start));
    avro::append_as_json(json += ':', column, *row.type->parts[i], BinaryEvents::max_key_row_bytes);
  }
  json += '}';
}

void AvroDecoder::read_fields(const std::vector<AvroLayout::Field>& fields, avro::Reader& reader, Event& event) {
  for (const AvroLayout::Field& field : fields) {
    const Role role = field.role.kind;
    if (role == Role::column) {
      read_cell(field, reader, event);
      continue;
    }
    if (!reader.has_value(field.type)) continue;
    const char* const start = reader.place();
    if (role == Role::none || role == Role::before) {
      reader.skip(*field.type.value);
    } else if (role == Role::number) {
      value_.facts.*field.role.number = reader.number();
    } else if (role == Role::after || role == Role::source) {
      value_.has_after |= role == Role::after;
      read_fields(field.inner, reader, event);
    } else {
      field.role.take_text(field.type.value->kind == Kind::string ? reader.text() : reader.take(1), value_.facts);
    }
    if (role == Role::before) before_ = {field.type.value, reader.since(start)};
    if (role == Role::after) after_ = {field.type.value, reader.since(start)};
  }
}

// A null keeps the index of its union as its marker, in case the column's nulls count as markers.
void AvroDecoder::read_cell(const AvroLayout::Field& field, avro::Reader& reader, Event& event) {
  const avro::Node& type = *field.type.value;
  Cell& cell = event.cells.emplace_back(Cell{.name = field.name,
                                             .type = static_cast<std::uint32_t>(type.signature) | 1U,
                                             .encoding = Encoding::avro,
                                             .can_be_withheld = false,
                                             .can_be_null = field.type.null_branch >= 0});
  value_.has_masks |= type.mask.put_on(cell);
  const char* start = reader.place();
  if (!reader.has_value(field.type)) {
    cell.marker = reader.since(start);
    return;
  }
  start = reader.place();
  if (type.kind == Kind::string) {
    cell.marker_form = events_.match_text(reader.text());
  } else if (type.kind == Kind::bytes) {
    if (reader.text() == events_.markers().bytes()) cell.marker_form = MarkerForm::base64;
  } else {
    reader.skip(type);
    if (type.kind == Kind::array || type.kind == Kind::map)
      cell.marker_form = match_collection(type, reader.since(start));
  }
  cell.can_be_withheld = type.kind >= Kind::bytes;
  cell.presence = cell.marker_form == MarkerForm::none ? Presence::present : Presence::withheld;
  (cell.presence == Presence::present ? cell.bytes : cell.marker) = reader.since(start);
}

// Its blocks can be laid out in many ways, so it is compared as JSON.
MarkerForm AvroDecoder::match_collection(const avro::Node& type, std::string_view bytes) {
  value_.collection_bytes += bytes.size();
  const Kind item = avro::Nullable(*type.parts[0]).value->kind;
  const bool is_plain = item == Kind::string || item == Kind::bytes || item == Kind::int32 || item == Kind::int64;
  if (!is_plain || !events_.may_be_marker(bytes.size())) return MarkerForm::none;
  scratch_.clear();
  avro::Reader reader(bytes);
  avro::append_as_json(scratch_, reader, type, SIZE_MAX);
  const MarkerForm form = events_.markers().match(scratch_);
  return allows(type, form) ? form : MarkerForm::none;
}

}  // namespace detoast
