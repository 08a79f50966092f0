#include "formats/debezium/decode/binary_events.h"

#include <algorithm>
#include <map>

#include "formats/json/json_text.h"
#include "processor/model/value_codec.h"

namespace detoast {
namespace {

// A small number in an array takes two bytes here, as in JSON, or one if it cannot be null. The rule for small rows
// allows for two.
constexpr std::size_t max_small_collection_bytes = 200;

std::string_view field_text(const Event& event, std::string_view name, Arena& arena) {
  const auto cell = std::ranges::find(event.cells, name, &Cell::name);
  if (cell == event.cells.end() || cell->presence != Presence::present) return {};
  const std::string json =
      event.topic.codec->to_json(static_cast<std::size_t>(cell - event.cells.begin()), cell->bytes).value_or("");
  return arena.copy(json.starts_with('"') ? unescaped(std::string_view(json).substr(1, json.size() - 2)) : json);
}

}  // namespace

FieldRole FieldRole::of_fact(std::string_view name, Holds holds) {
  static const std::map<std::string_view, std::string_view ChangeFacts::*> texts{
      {"source_connector", &ChangeFacts::connector_type},
      {"source_name", &ChangeFacts::connector},
      {"source_db", &ChangeFacts::database},
      {"source_schema", &ChangeFacts::schema},
      {"source_table", &ChangeFacts::table},
      {"source_file", &ChangeFacts::file}};
  static const std::map<std::string_view, ChangeFacts::Number ChangeFacts::*> numbers{
      {"source_lsn", &ChangeFacts::lsn},         {"source_pos", &ChangeFacts::offset},
      {"source_txId", &ChangeFacts::xid},        {"source_ts_us", &ChangeFacts::commit_us},
      {"source_ts_ms", &ChangeFacts::commit_ms}, {"ts_us", &ChangeFacts::sent_us},
      {"ts_ms", &ChangeFacts::sent_ms}};
  if (holds == Holds::integer && numbers.contains(name)) return {.kind = Kind::number, .number = numbers.at(name)};
  if (name == "deleted" && (holds == Holds::text || holds == Holds::boolean)) return {Kind::deleted};
  if (holds != Holds::text) return {};
  if (texts.contains(name)) return {Kind::text, texts.at(name)};
  return {name == "op" ? Kind::op : name == "source_snapshot" ? Kind::snapshot : Kind::none};
}

// ExtractNewRecordState names an added field after how it was asked for: "lsn" or "source.lsn".
FieldRole FieldRole::in_flattened_row(std::string_view name, Holds holds) {
  if (!is_added_field(name)) return {Kind::column};
  const FieldRole role = of_fact(name.substr(2), holds);
  return role.kind != Kind::none ? role : of_fact("source_" + std::string(name.substr(2)), holds);
}

void FieldRole::take_text(std::string_view value, ChangeFacts& facts) const {
  if (kind == Kind::text) facts.*text = value;
  if (kind == Kind::op) facts.op = value;
  if (kind == Kind::snapshot) facts.is_incremental = value == "incremental";
  // Both formats write a true as this byte.
  if (kind == Kind::deleted) facts.is_deleted = value == "true" || value == "\x01";
}

BinaryEvents::BinaryEvents(JsonDecoder& json)
    : json_(json), hstore_text_(json.markers().json(MarkerForm::hstore_map)) {}

bool BinaryEvents::may_be_marker(std::size_t collection_bytes) const {
  const std::size_t marker_bytes = markers().bytes().size();
  return collection_bytes >= std::min(marker_bytes, markers().uuid().size()) &&
         collection_bytes <= 12 * marker_bytes + 64;
}

void BinaryEvents::finish(const JsonRecord& record, BinaryValue& value,
                          const std::function<void(bool is_old, std::string&)>& key_row, Arena& arena, Event& event) {
  ChangeFacts& facts = value.facts;
  if (value.is_null || value.shape == ValueShape::flattened) {
    facts.is_deleted |= value.is_null;
    json_.add_named_facts(record, facts, [&](std::string_view name) { return field_text(event, name, arena); });
    describer_.describe_flattened(value.is_null && facts.op != "d" ? nullptr : &facts, record, arena, event);
  } else if (value.shape == ValueShape::envelope) {
    describer_.describe_envelope(facts, record, arena, event);
  } else {
    ChangeDescriber::describe_other(record, event);
  }
  if (event.op == Op::other) json_.count_stray_markers(value.body, event);
  if (event.op == Op::other || event.op == Op::truncate) return event.cells.clear();
  if (event.op != Op::remove) {
    if (!value.has_after && value.shape != ValueShape::flattened)
      throw Error(ErrorKind::input, "the event has no `after` row");
    ChangeDescriber::finish_row(record, event);
    event.small_means_inline &= value.collection_bytes <= max_small_collection_bytes;
  }
  std::string row;
  if (json_.has_key_rules()) key_row(event.op == Op::remove, row);
  json_.finish(record, row.empty() ? JsonValue() : row_index_.parse(arena.copy(row)), value.has_masks, arena, event);
  if (event.op == Op::remove) event.cells.clear();
}

}  // namespace detoast
