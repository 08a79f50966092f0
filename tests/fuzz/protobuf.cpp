// The input is a schema, a zero byte, and a record from its message indexes on.

#include "formats/debezium/decode/protobuf_decoder.h"
#include "formats/protobuf/json_bridge.h"
#include "processor/base/joined.h"
#include "tests/fuzz/fuzz.h"

void detoast::fuzz(std::string_view input) {
  const std::size_t end = input.find('\0');
  if (end == std::string_view::npos) return;
  const protobuf::Schema schema(input.substr(0, end));
  const std::string record = std::string(5, '\0').append(input.substr(end + 1));
  const ProtobufBody body(std::string_view(record).substr(5));
  const protobuf::Message& message = schema.message(body.indexes);
  std::string text;
  accepts([&] { protobuf::append_as_json(text, body.payload, message, 1U << 16U); });

  const ProtobufLayout layout(message);
  JsonDecoder json({Markers(), {}, ColumnRules("--null-is-unchanged", {"c0,c1"})});
  Arena arena;
  Event event;
  ProtobufDecoder(json).decode({{.topic = "topic"}}, layout, body.payload, arena, event);
  // Each value is filled in over itself, and must then be found again.
  for (std::size_t i = 0; i < event.cells.size(); ++i) {
    Cell& cell = event.cells[i];
    if (cell.presence != Presence::present) continue;
    if (const std::optional<std::string> value = layout.to_json(i, cell.bytes)) layout.from_json(i, *value);
    cell.presence = Presence::withheld;
    cell.fill = Fill::exact;
  }
  std::vector<std::string_view> pieces;
  std::string scratch;
  layout.splice(record, event, pieces, scratch);
  const std::string spliced = joined(pieces, "");
  Event again;
  ProtobufDecoder(json).decode({{.topic = "topic"}}, layout, ProtobufBody(std::string_view(spliced).substr(5)).payload,
                               arena, again);
  require(std::ranges::equal(event.cells, again.cells, {}, &Cell::bytes, &Cell::bytes));
}
