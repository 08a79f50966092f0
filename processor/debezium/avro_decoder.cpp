#include "processor/debezium/avro_decoder.h"

#include <algorithm>

#include "processor/avro/json_bridge.h"

namespace detoast {
namespace {

using avro::Kind;
using Role = AvroLayout::Role;
using Shape = AvroLayout::Shape;

// A small number in an array takes two bytes here, as in JSON, or one if it cannot be null. The rule for small rows
// allows for two.
constexpr std::size_t max_small_collection_bytes = 200;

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
  avro::Reader reader(body);
  const bool is_null = !reader.has_value(layout.root().type);
  has_row_ = layout.shape() == Shape::flattened;
  if (!is_null)
    layout.shape() == Shape::other ? reader.skip(*layout.root().type.value)
                                   : read_fields(layout.root().inner, reader, event);
  reader.expect_end();

  if (is_null || layout.shape() == Shape::flattened) {
    describer_.describe_flattened(is_null ? nullptr : &facts_, record, arena, event);
  } else if (layout.shape() == Shape::envelope) {
    describer_.describe_envelope(facts_, record, arena, event);
  } else {
    ChangeDescriber::describe_other(record, event);
  }
  if (event.op == Op::other || event.op == Op::truncate || event.op == Op::remove) {
    event.cells.clear();
    if (event.op != Op::remove) return;
  } else {
    if (!has_row_) throw Error(ErrorKind::input, "the event has no `after` row");
    finish_cells(event);
    ChangeDescriber::finish_row(record, event);
    event.small_means_inline &= collection_bytes_ <= max_small_collection_bytes;
    event.codec = &layout;
  }
  json_.decode_key(record, {}, layout.shape() != Shape::envelope, arena, event);
}

void AvroDecoder::read_fields(const std::vector<AvroLayout::Field>& fields, avro::Reader& reader, Event& event) {
  for (const AvroLayout::Field& field : fields) {
    if (field.role == Role::column) {
      read_cell(field, reader, event);
      continue;
    }
    if (!reader.has_value(field.type)) continue;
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
  }
}

// A null keeps the index of its union as its marker, in case the column's nulls count as markers.
void AvroDecoder::read_cell(const AvroLayout::Field& field, avro::Reader& reader, Event& event) {
  const avro::Node& type = *field.type.value;
  Cell& cell = event.cells.emplace_back(Cell{.name = field.name,
                                             .type = static_cast<std::uint32_t>(type.signature) | 1U,
                                             .encoding = Encoding::avro,
                                             .can_be_withheld = false});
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

void AvroDecoder::finish_cells(Event& event) {
  const std::vector<std::string>& unchanged = json_.unchanged_when_null(event.table.label);
  for (Cell& cell : event.cells) {
    cell.null_is_marker = std::ranges::find(unchanged, cell.name) != unchanged.end();
    cell.can_be_withheld |= cell.null_is_marker;
    if (cell.presence == Presence::null && cell.null_is_marker && !nulls_are_real(event))
      cell.presence = Presence::withheld;
  }
}

}  // namespace detoast
