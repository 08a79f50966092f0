#include "formats/debezium/decode/avro_decoder.h"

#include <algorithm>

#include "formats/avro/json_bridge.h"
#include "formats/json/json_text.h"

namespace detoast {
namespace {

using avro::Kind;
using Role = AvroLayout::Role;
using Shape = AvroLayout::Shape;

// A small number in an array takes two bytes here, as in JSON, or one if it cannot be null. The rule for small rows
// allows for two.
constexpr std::size_t max_small_collection_bytes = 200;
constexpr std::size_t max_key_column_bytes = 8192;
constexpr std::size_t max_key_row_bytes = std::size_t{16} << 20U;

bool allows(const avro::Node& collection, MarkerForm form) {
  if (collection.kind == Kind::map) return form == MarkerForm::hstore_map;
  const Kind item = avro::Nullable(*collection.parts[0]).value->kind;
  if (item == Kind::string) return form == MarkerForm::text_array || form == MarkerForm::uuid_array;
  if (item == Kind::bytes) return form == MarkerForm::base64_array;
  return (item == Kind::int32 || item == Kind::int64) && form == MarkerForm::number_array;
}

}  // namespace

AvroDecoder::AvroDecoder(JsonDecoder& json) : json_(json), hstore_text_(json.markers().json(MarkerForm::hstore_map)) {}

void AvroDecoder::decode(const JsonRecord& record, const AvroLayout& layout, std::string_view body, Arena& arena,
                         Event& event) {
  facts_ = {};
  collection_bytes_ = 0;
  has_masks_ = false;
  before_ = after_ = {};
  avro::Reader reader(body);
  const bool is_null = !reader.has_value(layout.root().type);
  has_row_ = layout.shape() == Shape::flattened;
  const char* const start = reader.place();
  if (!is_null)
    layout.shape() == Shape::other ? reader.skip(*layout.root().type.value)
                                   : read_fields(layout.root().inner, reader, event);
  reader.expect_end();
  event.topic.codec = &layout;

  if (is_null || layout.shape() == Shape::flattened) {
    if (!is_null) before_ = after_ = {layout.root().type.value, reader.since(start)};
    facts_.is_deleted |= is_null;
    json_.add_named_facts(record, facts_, [&](std::string_view name) { return field_text(event, name, arena); });
    describer_.describe_flattened(is_null && facts_.op != "d" ? nullptr : &facts_, record, arena, event);
  } else if (layout.shape() == Shape::envelope) {
    describer_.describe_envelope(facts_, record, arena, event);
  } else {
    ChangeDescriber::describe_other(record, event);
  }
  if (event.op == Op::other) json_.count_stray_markers(body, event);
  if (event.op == Op::other || event.op == Op::truncate) return event.cells.clear();
  if (event.op != Op::remove) {
    if (!has_row_) throw Error(ErrorKind::input, "the event has no `after` row");
    ChangeDescriber::finish_row(record, event);
    event.small_means_inline &= collection_bytes_ <= max_small_collection_bytes;
  }
  json_.finish(record, json_.has_key_rules() ? key_row(event, arena) : JsonValue(), has_masks_, arena, event);
  if (event.op == Op::remove) event.cells.clear();
}

std::string_view AvroDecoder::field_text(const Event& event, std::string_view name, Arena& arena) const {
  const auto cell = std::ranges::find(event.cells, name, &Cell::name);
  if (cell == event.cells.end() || cell->presence != Presence::present) return {};
  const std::string json =
      event.topic.codec->to_json(static_cast<std::size_t>(cell - event.cells.begin()), cell->bytes).value_or("");
  return arena.copy(json.starts_with('"') ? unescaped(std::string_view(json).substr(1, json.size() - 2)) : json);
}

// The row as JSON, without the columns that are too large for an index, and so for a key.
JsonValue AvroDecoder::key_row(const Event& event, Arena& arena) {
  const RowBytes& row = event.op == Op::remove ? before_ : after_;
  if (row.type == nullptr) return {};
  avro::Reader reader(row.bytes);
  scratch_ = "{";
  for (std::size_t i = 0; i < row.type->parts.size(); ++i) {
    const char* const start = reader.place();
    reader.skip(*row.type->parts[i]);
    if (reader.since(start).size() > max_key_column_bytes) continue;
    append_json_string(scratch_.append(scratch_.size() > 1 ? "," : ""), row.type->names[i]);
    avro::Reader column(reader.since(start));
    avro::append_as_json(scratch_ += ':', column, *row.type->parts[i], max_key_row_bytes);
  }
  return row_index_.parse(arena.copy(scratch_ += '}'));
}

void AvroDecoder::read_fields(const std::vector<AvroLayout::Field>& fields, avro::Reader& reader, Event& event) {
  for (const AvroLayout::Field& field : fields) {
    if (field.role == Role::column) {
      read_cell(field, reader, event);
      continue;
    }
    if (!reader.has_value(field.type)) continue;
    const char* const start = reader.place();
    switch (field.role) {
      case Role::text:
        facts_.*field.text = reader.text();
        break;
      case Role::number:
        facts_.*field.number = reader.number();
        break;
      case Role::op:
        facts_.op = reader.text();
        break;
      case Role::snapshot:
        facts_.is_incremental = reader.text() == "incremental";
        break;
      case Role::deleted:
        facts_.is_deleted = field.type.value->kind == Kind::string ? reader.text() == "true" : reader.take(1)[0] != 0;
        break;
      case Role::after:
      case Role::source:
        has_row_ |= field.role == Role::after;
        read_fields(field.inner, reader, event);
        break;
      default:
        reader.skip(*field.type.value);
    }
    if (field.role == Role::before) before_ = {field.type.value, reader.since(start)};
    if (field.role == Role::after) after_ = {field.type.value, reader.since(start)};
  }
}

// A null keeps the index of its union as its marker, in case the column's nulls count as markers.
void AvroDecoder::read_cell(const AvroLayout::Field& field, avro::Reader& reader, Event& event) {
  const avro::Node& type = *field.type.value;
  Cell& cell = event.cells.emplace_back(Cell{.name = field.name,
                                             .type = static_cast<std::uint32_t>(type.signature) | 1U,
                                             .encoding = Encoding::avro,
                                             .can_be_withheld = false});
  has_masks_ |= type.mask.put_on(cell);
  const char* start = reader.place();
  if (!reader.has_value(field.type)) {
    cell.marker = reader.since(start);
    return;
  }
  start = reader.place();
  const Markers& markers = json_.markers();
  if (type.kind == Kind::string) {
    const std::string_view text = reader.text();
    if (text == markers.text()) cell.marker_form = MarkerForm::text;
    if (text == hstore_text_) cell.marker_form = MarkerForm::hstore_text;
  } else if (type.kind == Kind::bytes) {
    if (reader.text() == markers.bytes()) cell.marker_form = MarkerForm::base64;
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
  collection_bytes_ += bytes.size();
  const Markers& markers = json_.markers();
  const std::size_t marker_bytes = markers.bytes().size();
  const Kind item = avro::Nullable(*type.parts[0]).value->kind;
  const bool is_plain = item == Kind::string || item == Kind::bytes || item == Kind::int32 || item == Kind::int64;
  if (!is_plain || bytes.size() < std::min(marker_bytes, markers.uuid().size()) || bytes.size() > 8 * marker_bytes + 64)
    return MarkerForm::none;
  scratch_.clear();
  avro::Reader reader(bytes);
  avro::append_as_json(scratch_, reader, type, SIZE_MAX);
  const MarkerForm form = markers.match(scratch_);
  return allows(type, form) ? form : MarkerForm::none;
}

}  // namespace detoast
