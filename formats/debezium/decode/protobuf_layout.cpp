#include "formats/debezium/decode/protobuf_layout.h"

#include <algorithm>

#include "formats/protobuf/json_bridge.h"
#include "processor/model/splice.h"

namespace detoast {
namespace {

// The zero byte and the schema's id.
constexpr std::size_t confluent_prefix_bytes = 5;

bool is_struct(const protobuf::Field& field) {
  return !field.is_repeated && field.message != nullptr && field.message->meaning == protobuf::Meaning::structure;
}

FieldRole::Holds what_it_holds(const protobuf::Field& field) {
  using Holds = FieldRole::Holds;
  using Type = protobuf::Kind;
  if (field.is_repeated) return Holds::other;
  if (field.message != nullptr)
    return field.message->meaning == protobuf::Meaning::wrapper ? what_it_holds(field.message->fields[0])
                                                                : Holds::other;
  if (field.kind == Type::int64 || field.kind == Type::int32) return Holds::integer;
  return field.kind == Type::string ? Holds::text : field.kind == Type::boolean ? Holds::boolean : Holds::other;
}

}  // namespace

// The count and the indexes are zigzag varints.
ProtobufBody::ProtobufBody(std::string_view bytes) {
  ByteReader reader(bytes, "the message indexes of a Protobuf record", ErrorKind::input);
  const std::uint64_t count = reader.varint() / 2;
  if (count > protobuf::max_depth) reader.fail();
  while (indexes.size() < count) indexes.push_back(reader.varint() / 2);
  payload = reader.rest();
}

ProtobufLayout::ProtobufLayout(const protobuf::Message& root) : root_{&root} {
  using Part = FieldRole::Kind;
  root_.roles.resize(root.fields.size());
  if (root.meaning != protobuf::Meaning::structure) return;
  bool has_op = false;
  bool has_parts = false;
  for (std::size_t i = 0; i < root.fields.size(); ++i) {
    const protobuf::Field& field = root.fields[i];
    FieldRole& role = root_.roles[i] = FieldRole::of_fact(field.name, what_it_holds(field));
    if (is_struct(field))
      role = {field.name == "before"   ? Part::before
              : field.name == "after"  ? Part::after
              : field.name == "source" ? Part::source
                                       : Part::none};
    if (role.kind == Part::source) source_.message = field.message;
    if (role.kind == Part::after) after_.message = field.message;
    has_op |= role.kind == Part::op;
    has_parts |= role.kind >= Part::source;
  }
  shape_ = has_op && has_parts ? ValueShape::envelope : ValueShape::flattened;
  if (shape_ == ValueShape::flattened) {
    take_columns(root_);
    return;
  }
  if (after_.message != nullptr) take_columns(after_);
  for (std::size_t i = 0; source_.message != nullptr && i < source_.message->fields.size(); ++i) {
    const protobuf::Field& field = source_.message->fields[i];
    source_.roles.push_back(FieldRole::of_fact("source_" + field.name, what_it_holds(field)));
  }
}

void ProtobufLayout::take_columns(Struct& row) {
  row.roles.clear();
  for (const protobuf::Field& field : row.message->fields) {
    row.roles.push_back(shape_ == ValueShape::flattened ? FieldRole::in_flattened_row(field.name, what_it_holds(field))
                                                        : FieldRole{FieldRole::Kind::column});
    cells_.push_back(columns_.size());
    if (row.roles.back().kind == FieldRole::Kind::column) columns_.push_back(&field);
  }
}

std::optional<std::string> ProtobufLayout::to_json(std::size_t cell, std::string_view bytes) const {
  std::string json;
  try {
    protobuf::append_as_json(json, bytes, *columns_.at(cell), 16 * bytes.size() + 1024);
  } catch (const Error&) {
    return std::nullopt;
  }
  return json;
}

std::optional<std::string> ProtobufLayout::from_json(std::size_t cell, std::string_view json) const {
  const protobuf::Field& field = *columns_.at(cell);
  std::string entries;
  if (!protobuf::append_from_json(entries, json, field)) return std::nullopt;
  std::string value(protobuf::default_value(field));
  for (protobuf::Reader reader(entries); !reader.empty();) protobuf::add_to_value(value, reader.next(), field);
  return value;
}

// A filled field goes where its first entry was, or last if it had none.
void ProtobufLayout::append_filled_row(std::string& out, std::string_view payload, const Event& event) const {
  const Struct& its = row();
  std::vector<bool> is_written(event.cells.size());
  const auto write_once = [&](std::size_t cell) {
    if (!is_written[cell] && event.cells[cell].has_value())
      protobuf::append_field(out, event.cells[cell].bytes, *columns_[cell]);
    is_written[cell] = true;
  };
  for (protobuf::Reader reader(payload); !reader.empty();) {
    const protobuf::Reader::Entry entry = reader.next();
    const std::size_t field = its.message->index_of(entry.number);
    const bool is_column = field < its.roles.size() && its.roles[field].kind == FieldRole::Kind::column;
    if (is_column && is_filled(event.cells[cells_[field]])) {
      write_once(cells_[field]);
    } else {
      out += entry.whole;
    }
  }
  for (std::size_t cell = 0; cell < event.cells.size(); ++cell) {
    if (is_filled(event.cells[cell])) write_once(cell);
  }
}

void ProtobufLayout::splice(std::string_view record, const Event& event, std::vector<std::string_view>& pieces,
                            std::string& scratch) const {
  if (std::ranges::none_of(event.cells, is_filled)) return pieces.push_back(record);
  // No message starts with a zero. Without one, the schema is named in a header.
  const std::string_view payload =
      record.starts_with('\0') ? ProtobufBody(record.substr(confluent_prefix_bytes)).payload : record;
  scratch.clear();
  if (shape_ == ValueShape::flattened) {
    append_filled_row(scratch, payload, event);
    return void(pieces.insert(pieces.end(), {{record.data(), payload.data()}, scratch}));
  }
  for (protobuf::Reader reader(payload); !reader.empty();) {
    const protobuf::Reader::Entry entry = reader.next();
    const std::size_t field = root_.message->index_of(entry.number);
    if (field == root_.roles.size() || root_.roles[field].kind != FieldRole::Kind::after) continue;
    append_filled_row(scratch, entry.payload, event);
    // The row's tag and length follow it in the scratch, so that nothing is moved.
    const std::size_t row_bytes = scratch.size();
    protobuf::put_tag(scratch, entry.number, protobuf::Wire::sized);
    put_varint(scratch, row_bytes);
    const std::string_view made = scratch;
    return void(
        pieces.insert(pieces.end(), {{record.data(), entry.whole.data()},
                                     made.substr(row_bytes),
                                     made.substr(0, row_bytes),
                                     {entry.whole.data() + entry.whole.size(), record.data() + record.size()}}));
  }
}

}  // namespace detoast
