#include "connectors/kafka/tables/protobuf_nulls.h"

#include <algorithm>

#include "formats/protobuf/wire.h"
#include "processor/model/flags.h"

namespace detoast::kafka {

// A converter that marks one nullable column marks them all, but for arrays and maps.
ProtobufNulls::ProtobufNulls(const ProtobufLayout& layout, const TableSchema& schema, const TableDescription* sink) {
  const bool marks_nullables = std::ranges::any_of(layout.columns(), [](const protobuf::Field* field) {
    return field->has_presence && (field->message == nullptr || field->message->meaning == protobuf::Meaning::wrapper);
  });
  for (const ColumnSchema& column : schema.columns) {
    const protobuf::Field& field = **std::ranges::find(layout.columns(), column.name, &protobuf::Field::name);
    const SinkColumn* const own = sink != nullptr ? sink->column(column.name) : nullptr;
    const bool is_required = (marks_nullables && !field.is_repeated) || (own != nullptr && !own->is_nullable) ||
                             std::ranges::count(schema.key, columns_.size()) > 0;
    Column& added = columns_.emplace_back(Column{.can_be_null = !is_required});
    if (field.is_repeated || !field.has_presence) added.blank = field.is_repeated ? "" : protobuf::default_value(field);
  }
}

bool ProtobufNulls::settle(std::size_t column, const InputRecord& record, Cell& cell) const {
  const auto& [blank, can_be_null] = columns_[column];
  if (!blank || cell.presence == Presence::withheld || (cell.presence == Presence::present && cell.bytes != *blank))
    return true;
  for (std::size_t i = 0; i < record.headers.size(); ++i) {
    const auto [name, text] = record.headers[i];
    if (name != null_header || std::ranges::count(split_names(text.value_or("")), cell.name) == 0) continue;
    cell.presence = Presence::null;
    return true;
  }
  cell.presence = Presence::present;
  cell.bytes = *blank;
  return !can_be_null;
}

}  // namespace detoast::kafka
