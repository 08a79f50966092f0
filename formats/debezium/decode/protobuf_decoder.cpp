#include "formats/debezium/decode/protobuf_decoder.h"

#include <utility>

#include "formats/protobuf/json_bridge.h"

namespace detoast {
namespace {

/// The field that a wrapper has, with its value in `payload`. Any other field is itself.
const protobuf::Field& unwrap(const protobuf::Field& field, std::string_view& payload) {
  if (field.message == nullptr || field.message->meaning != protobuf::Meaning::wrapper) return field;
  const protobuf::Field& inner = field.message->fields[0];
  protobuf::Reader reader(std::exchange(payload, protobuf::default_value(inner)));
  while (!reader.empty()) {
    if (const protobuf::Reader::Entry entry = reader.next(); entry.number == inner.number) payload = entry.payload;
  }
  return inner;
}

}  // namespace

void ProtobufDecoder::decode(const JsonRecord& record, const ProtobufLayout& layout, std::string_view payload,
                             Arena& arena, Event& event) {
  value_ = {.shape = layout.shape(), .body = payload};
  before_ = after_ = layout.shape() == ValueShape::flattened ? RowBytes{layout.root().message, payload} : RowBytes{};
  repeated_.resize(std::max(repeated_.size(), layout.columns().size()));
  for (const protobuf::Field* field : layout.columns()) {
    repeated_[event.cells.size()].clear();
    event.cells.push_back({.name = field->name,
                           .type = static_cast<std::uint32_t>(field->signature) | 1U,
                           .encoding = Encoding::protobuf,
                           .can_be_withheld = false});
  }
  read_struct(layout, layout.root(), payload, event);
  after_.type == nullptr ? event.cells.clear() : finish_cells(layout, arena, event);
  event.topic.codec = &layout;
  const auto key_row = [this](bool is_old, std::string& json) {
    if (const RowBytes& row = is_old ? before_ : after_; row.type != nullptr) {
      protobuf::append_as_json(json, row.payload, *row.type, BinaryEvents::max_key_row_bytes,
                               BinaryEvents::max_key_column_bytes);
    }
  };
  events_.finish(record, value_, key_row, arena, event);
}

void ProtobufDecoder::read_struct(const ProtobufLayout& layout, const ProtobufLayout::Struct& type,
                                  std::string_view payload, Event& event) {
  using Part = FieldRole::Kind;
  for (protobuf::Reader reader(payload); !reader.empty();) {
    const protobuf::Reader::Entry entry = reader.next();
    const std::size_t index = type.message->index_of(entry.number);
    if (index == type.roles.size() || type.roles[index].kind == Part::none) continue;
    const FieldRole& role = type.roles[index];
    const protobuf::Field& field = type.message->fields[index];
    if (!field.is_repeated && entry.wire != protobuf::wire_of(field.kind)) reader.fail();
    if (role.kind == Part::column) {
      Cell& cell = event.cells[layout.cell_of(index)];
      // Two entries of a message would have to be merged, and no converter writes them.
      if (field.message != nullptr && !field.is_repeated && cell.presence == Presence::present) reader.fail();
      if (field.is_repeated) protobuf::add_to_value(repeated_[layout.cell_of(index)], entry, field);
      cell.bytes = entry.payload;
      cell.presence = Presence::present;
    } else if (role.kind == Part::before) {
      before_ = {field.message, entry.payload};
    } else if (role.kind == Part::after) {
      if (std::exchange(value_.has_after, true)) reader.fail();
      after_ = {field.message, entry.payload};
      read_struct(layout, layout.row(), entry.payload, event);
    } else if (role.kind == Part::source) {
      read_struct(layout, layout.source(), entry.payload, event);
    } else {
      read_fact(role, field, entry.payload);
    }
  }
}

void ProtobufDecoder::read_fact(const FieldRole& role, const protobuf::Field& field, std::string_view payload) {
  const protobuf::Kind kind = unwrap(field, payload).kind;
  if (role.kind != FieldRole::Kind::number) return role.take_text(payload, value_.facts);
  value_.facts.*role.number = protobuf::integer_of(payload, kind);
}

// Without `optional` or a wrapper, a null is written as an empty value is. Such a column stays null here, so that its
// nulls can count as markers. A number is then zero, as a key may be.
void ProtobufDecoder::finish_cells(const ProtobufLayout& layout, Arena& arena, Event& event) {
  for (std::size_t i = 0; i < event.cells.size(); ++i) {
    const protobuf::Field& field = *layout.columns()[i];
    Cell& cell = event.cells[i];
    const bool is_sized = field.is_repeated || protobuf::wire_of(field.kind) == protobuf::Wire::sized;
    if (cell.presence == Presence::null && !is_sized && !field.has_presence) {
      cell.presence = Presence::present;
      cell.bytes = protobuf::default_value(field);
    }
    if (cell.presence == Presence::null || !is_sized) continue;
    if (field.is_repeated) cell.bytes = arena.copy(repeated_[i]);
    cell.can_be_withheld = true;
    cell.marker_form = match(field, cell.bytes);
    if (cell.marker_form == MarkerForm::none) continue;
    cell.presence = Presence::withheld;
    cell.marker = std::exchange(cell.bytes, {});
  }
}

MarkerForm ProtobufDecoder::match(const protobuf::Field& field, std::string_view value) {
  if (!field.is_repeated) {
    const protobuf::Kind kind = unwrap(field, value).kind;
    if (kind == protobuf::Kind::string) return events_.match_text(value);
    return kind == protobuf::Kind::bytes && value == events_.markers().bytes() ? MarkerForm::base64 : MarkerForm::none;
  }
  value_.collection_bytes += value.size();
  if (!events_.may_be_marker(value.size())) return MarkerForm::none;
  scratch_.clear();
  protobuf::append_as_json(scratch_, value, field, BinaryEvents::max_key_row_bytes);
  return events_.markers().match(scratch_);
}

}  // namespace detoast
