#include "formats/debezium/encode/outbox_writer.h"

#include <fmt/core.h>

#include "formats/json/json_text.h"
#include "processor/base/log.h"

namespace detoast {
namespace {

constexpr std::size_t max_outbox_kinds = 500;

}  // namespace

OutboxRow OutboxWriter::read_row(Occasion& occasion) {
  const TableSchema& table = *occasion.event.schema;
  const Cell& route = occasion.event.cells[columns_.route];
  if (!route.has_value()) {
    throw unroutable(
        fmt::format("{} of {} is NULL, so the row names no destination", route.name, table.identity->label));
  }
  OutboxRow row{std::string(table.read_text(columns_.route, route, texts_))};
  const Cell& cell = occasion.after[columns_.payload];
  const std::string_view payload = cell.has_value() ? table.read_text(columns_.payload, cell, texts_) : "";
  row.has_empty_payload = trim_json_space(payload).empty();
  if (!columns_.expansion || row.has_empty_payload || cell.encoding == Encoding::json_any) return row;
  std::optional<InferredValue> value = infer_value(payload, std::string(cell.name), *columns_.expansion);
  if (!value) {
    log::warn_once(fmt::format("a payload of {} is no JSON that can be expanded, so it is sent as a string",
                               table.identity->label));
    return row;
  }
  occasion.expanded_payload = payload_ = std::move(value->json);
  row.payload_schema = std::move(value->schema);
  return row;
}

const RecordWriter& OutboxWriter::writer_for(const TableShape& shape, const Event& event, const OutboxRow& row) {
  const EventOptions& options = converters_->options;
  const RecordKind record{.op = letter_of(event.op), .has_transaction = event.capture.transaction_order > 0};
  std::string schema = row.payload_schema ? "expanded" : "";
  if (row.payload_schema && options.value.adapt(options.modes).has_schemas) row.payload_schema->append_json(schema);
  const Kind kind{record.op, record.has_transaction, row.route, row.has_empty_payload, std::move(schema)};
  if (const auto found = writers_.find(kind); found != writers_.end()) return found->second;
  if (writers_.size() >= max_outbox_kinds) writers_.clear();
  Draft draft = change_draft(*event.schema, shape, record);
  draft.outbox_row = &row;
  return writers_.try_emplace(kind, std::move(draft), event.schema, *converters_).first->second;
}

void OutboxWriter::add_placement(const Event& event, Record& record) {
  const auto value_of = [&](std::optional<std::size_t> column) {
    return column && event.cells[*column].has_value() ? event.schema->read(*column, event.cells[*column], texts_)
                                                      : Value();
  };
  const Value partition = value_of(columns_.partition);
  if (const auto* const number = std::get_if<std::int64_t>(&partition.form)) record.partition = *number;
  const Value time = value_of(columns_.timestamp);
  if (const auto* const timestamp = std::get_if<Value::Timestamp>(&time.form))
    record.timestamp_ms = std::max<std::int64_t>(timestamp->micros_since_1970 / 1000, 0);
}

bool OutboxWriter::write(const TableShape& shape, Occasion occasion, RecordBuffer& buffer, Record& record) {
  const Event& event = occasion.event;
  if (event.op == Op::remove || event.op == Op::truncate) return false;
  texts_.clear();
  const RecordWriter& writer = writer_for(shape, event, event.op == Op::update ? OutboxRow() : read_row(occasion));
  if (writer.is_dropped()) return false;
  writer.write(occasion, false, buffer, record);
  record.is_from_outbox = true;
  if (const Cell& id = occasion.after[columns_.id]; id.has_value())
    record.id = event.schema->read_text(columns_.id, id, texts_);
  // Other tables count from one too.
  if (!record.id.empty() && event.schema->columns[columns_.id].type.kind == ColumnType::Kind::integer)
    record.id = texts_.copy(fmt::format("{}.{}:{}", event.table.database, event.table.label, record.id));
  add_placement(event, record);
  return true;
}

}  // namespace detoast
