#include "formats/debezium/convert/slot_values.h"

#include <fmt/core.h>

#include "formats/json/json_text.h"

namespace detoast {

void append_column_json(std::string& out, const TableSchema& table, std::size_t column, const Cell& cell,
                        const ValueWriting& values) {
  const ColumnType& type = table.columns[column].type;
  if (cell.encoding == Encoding::json_any) return void(out += cell.bytes);
  try {
    if (cell.has_value()) return values.mapping.append_json(out, type, cell.bytes, values.modes);
    if (cell.presence == Presence::null) return void(out += "null");
    const MarkerForm form = values.mapping.marker_form(type, values.modes);
    if (form == MarkerForm::none && values.modes.has_schemas) throw Error(ErrorKind::input, "an unknown value");
    out += values.markers.json(form == MarkerForm::none ? MarkerForm::text : form);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::input) throw;
    throw Error(ErrorKind::input, fmt::format("{} of {} holds {}, which its schema cannot express",
                                              table.columns[column].name, table.identity->label, error.what()));
  }
}

SlotValues::SlotValues(Slot slot, const TableSchema* table, const ValueWriting& values)
    : slot_(std::move(slot)), values_(&values) {
  if (slot_.fact != nullptr) return;
  const ColumnType& type = table->columns[slot_.column].type;
  if (values.mapping.is_json_already(type)) shortcut_ = Shortcut::integer;
  if (type.kind == ColumnType::Kind::text || type.kind == ColumnType::Kind::uuid) shortcut_ = Shortcut::text;
  if (type.kind == ColumnType::Kind::bytea && values.modes.binary == BinaryMode::bytes) shortcut_ = Shortcut::bytes;
}

void SlotValues::append_json(std::string& out, const Occasion& occasion) const {
  if (slot_.fact == nullptr) {
    const Cell& cell = slot_.cell_in(occasion);
    if (slot_.counts_as_null(cell)) return void(out += slot_.null_json);
    if (shortcut_ == Shortcut::integer && cell.has_value()) return void(out += cell.bytes);
    if (cell.bytes.size() >= large_value_bytes && occasion.long_texts != nullptr && shortcut_ == Shortcut::text &&
        cell.has_value() && cell.encoding != Encoding::json_any) {
      occasion.long_texts->push_back({out.size() + 1, cell.bytes});
      return void(out += R"("")");
    }
    return append_column_json(out, *occasion.event.schema, slot_.column, cell, *values_);
  }
  const FactValue value = slot_.fact(occasion);
  if (const auto* const number = std::get_if<std::int64_t>(&value)) return append_number(out, *number);
  if (const auto* const text = std::get_if<std::string_view>(&value)) return append_json_string(out, *text);
  const auto* const json = std::get_if<JsonText>(&value);
  out += json != nullptr ? json->json : slot_.null_json;
}

FactValue SlotValues::plain_value(const Occasion& occasion) const {
  if (slot_.fact != nullptr) {
    const FactValue value = slot_.fact(occasion);
    return std::holds_alternative<std::monostate>(value) ? JsonText{slot_.null_json} : value;
  }
  const Cell& cell = slot_.cell_in(occasion);
  if (slot_.counts_as_null(cell)) return JsonText{slot_.null_json};
  if (shortcut_ == Shortcut::none || !cell.has_value() || cell.encoding == Encoding::json_any) {
    occasion.scratch.clear();
    append_column_json(occasion.scratch, *occasion.event.schema, slot_.column, cell, *values_);
    return JsonText{occasion.scratch};
  }
  if (shortcut_ == Shortcut::bytes) occasion.arena.clear();
  const Value value = occasion.event.schema->read(slot_.column, cell, occasion.arena);
  if (shortcut_ == Shortcut::integer) return std::get<std::int64_t>(value.form);
  return shortcut_ == Shortcut::text ? std::get<Value::Text>(value.form).text
                                     : std::get<Value::Bytes>(value.form).bytes;
}

void SlotValues::refuse(const Occasion& occasion, std::string_view format) const {
  const TableSchema* const table = slot_.fact == nullptr ? occasion.event.schema : nullptr;
  const std::string what = table == nullptr
                               ? "the event"
                               : fmt::format("{} of {}", table->columns[slot_.column].name, table->identity->label);
  throw Error(ErrorKind::input, fmt::format("{} holds a value that its {} schema cannot express", what, format));
}

}  // namespace detoast
