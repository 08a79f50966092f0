// The input is a schema, a zero byte and a body.

#include "formats/avro/json_bridge.h"
#include "formats/debezium/decode/avro_decoder.h"
#include "tests/fuzz/fuzz.h"

void detoast::fuzz(std::string_view input) {
  const std::size_t end = input.find('\0');
  if (end == std::string_view::npos) return;
  const avro::Schema schema(input.substr(0, end));
  const std::string_view body = input.substr(end + 1);

  avro::Reader skipping(body);
  const bool is_skipped = accepts([&] { skipping.skip(schema.root()); });
  avro::Reader reading(body);
  if (std::string json; accepts([&] { avro::append_as_json(json, reading, schema.root(), 1U << 16U); })) {
    require(!is_skipped || reading.place() == skipping.place());
    std::string again;
    avro::append_from_json(again, json, schema.root());
  }

  const AvroLayout layout(schema.root());
  JsonDecoder json({Markers(), {}, ColumnRules("--null-is-unchanged", {"c0,c1"})});
  Arena arena;
  Event event;
  AvroDecoder(json).decode({{.topic = "topic"}}, layout, body, arena, event);
  for (std::size_t i = 0; i < event.cells.size(); ++i) {
    const Cell& cell = event.cells[i];
    if (cell.presence == Presence::present) layout.to_json(i, cell.bytes);
    require(cell.presence != Presence::withheld ||
            (cell.marker.begin() >= body.begin() && cell.marker.end() <= body.end()));
  }
}
