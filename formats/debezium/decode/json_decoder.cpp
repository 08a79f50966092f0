#include "formats/debezium/decode/json_decoder.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "detoast/error.h"
#include "formats/debezium/decode/json_shapes.h"
#include "formats/json/json_text.h"
#include "processor/base/bytes.h"

namespace detoast {
namespace {

Encoding encoding_of(JsonType type) {
  if (type == JsonType::string) return Encoding::json_string;
  if (type == JsonType::array) return Encoding::json_array;
  return type == JsonType::object ? Encoding::json_object : Encoding::json_scalar;
}

bool has_column(const Event& event, JsonValue row, std::string_view name) {
  return row[name].exists() || std::ranges::count(event.cells, name, &Cell::name) > 0;
}

}  // namespace

void JsonDecoder::decode(const JsonRecord& record, Arena& arena, Event& event) {
  Unwrapped value(record.value);
  JsonValue row = value.payload;
  const bool is_enveloped = is_bare_envelope(row);
  const bool is_cloud = !is_enveloped && is_cloud_event(row);
  const bool flattened = !is_enveloped && !is_cloud;
  if (is_enveloped) {
    describer_.describe_envelope(envelope_facts(row, arena), record, arena, event);
  } else if (is_cloud) {
    value = Unwrapped(row["data"]);
    describe_cloud_event(record, row, value.payload, arena, event);
  } else if (row.is(JsonType::object) || row.is_nothing()) {
    ChangeFacts facts = row.is_nothing() ? ChangeFacts{.is_deleted = true} : flattened_facts(row, arena);
    add_named_facts(record, facts, [&](std::string_view name) { return plain_text(row[name], arena); });
    describer_.describe_flattened(row.is_nothing() && facts.op != "d" ? nullptr : &facts, record, arena, event);
  } else {
    ChangeDescriber::describe_other(record, event);
  }
  if (event.op == Op::other) count_stray_markers(record.value.raw(), event);
  if (event.op == Op::other || event.op == Op::truncate) return;

  if (!flattened) row = value.payload[event.op == Op::remove ? "before" : "after"];
  bool has_masks = false;
  if (event.op != Op::remove) {
    if (!row.is(JsonType::object)) throw Error(ErrorKind::input, "the event has no `after` row");
    const bool has_schema = value.schema.is(JsonType::object);
    has_masks = decode_cells(row, has_schema ? &schemas_.columns(value.schema.raw(), !flattened) : nullptr, flattened,
                             arena, event);
    ChangeDescriber::finish_row(record, event);
    if (event.source.shares_lsns && event.op == Op::update && !flattened)
      decode_old_cells(value.payload["before"], arena, event);
  }
  finish(record, row, has_masks, arena, event);
}

void JsonDecoder::describe_cloud_event(const JsonRecord& record, JsonValue cloud_event, JsonValue data, Arena& arena,
                                       Event& event) {
  ChangeFacts facts = cloud_event_facts(cloud_event, arena);
  if (!data.is(JsonType::object)) {
    throw Error(ErrorKind::input, "the CloudEvent's data is not JSON",
                "Set the converter's value.converter.data.serializer.type=json");
  }
  if (!data["after"].exists() && !data["before"].exists()) return ChangeDescriber::describe_other(record, event);
  facts.sent_ms = record.timestamp_ms;
  if (facts.op) return describer_.describe_envelope(facts, record, arena, event);
  facts.is_deleted = data["after"].is_nothing();
  describer_.describe_flattened(&facts, record, arena, event);
}

bool JsonDecoder::decode_cells(JsonValue row, const ConnectSchemas::Fields* fields, bool flattened, Arena& arena,
                               Event& event) {
  bool has_masks = false;
  for (const JsonValue member : row) {
    const std::string_view name = member.name(arena);
    if (flattened && is_added_field(name)) continue;
    Cell& cell = event.cells.emplace_back();
    cell.name = name;
    cell.encoding = encoding_of(member.type());
    cell.can_be_withheld = cell.encoding != Encoding::json_scalar;
    if (cell.can_be_withheld) cell.marker_form = options_.markers.match(member.raw());
    if (fields != nullptr) {
      if (const auto field = fields->find(cell.name); field != fields->end()) {
        cell.type = field->second.type;
        if (!field->second.allows(cell.marker_form)) cell.marker_form = MarkerForm::none;
        has_masks |= field->second.mask.put_on(cell);
      }
    }
    if (cell.marker_form != MarkerForm::none || member.is(JsonType::null)) {
      cell.presence = member.is(JsonType::null) ? Presence::null : Presence::withheld;
      cell.marker = member.raw();
      continue;
    }
    cell.presence = Presence::present;
    cell.bytes = member.raw();
    // A stored value may later be filled into a record that must stay on one line.
    if (member.type() >= JsonType::array && cell.bytes.find_first_of("\n\r\t") != std::string_view::npos) {
      scratch_.clear();
      append_canonical(scratch_, cell.bytes);
      cell.bytes = arena.copy(scratch_);
    }
  }
  return has_masks;
}

void JsonDecoder::decode_old_cells(JsonValue row, Arena& arena, Event& event) const {
  if (!row.is(JsonType::object) || row.size() != event.cells.size() ||
      std::ranges::none_of(event.cells, &Cell::is_open))
    return;
  for (const JsonValue member : row) {
    const Cell& cell = event.cells[event.old_cells.size()];
    const bool is_known = member.name(arena) == cell.name && !cell.is_open() && cell.masking == Masking::none &&
                          cell.truncated_to == 0 && !(options_.connector && !options_.connector->masks.empty()) &&
                          options_.markers.match(member.raw()) == MarkerForm::none;
    event.old_cells.push_back({.bytes = member.raw(),
                               .presence = !is_known                   ? Presence::withheld
                                           : member.is(JsonType::null) ? Presence::null
                                                                       : Presence::present,
                               .encoding = encoding_of(member.type())});
  }
}

// Each half has one key as its own, and the other in a header. A router adds its field only to the former.
void JsonDecoder::name_changed_keys(std::string_view header, JsonValue own, Arena& arena, Event& event) {
  JsonValue other;
  try {
    other = Unwrapped(header_index_.parse(arena.copy(header))).payload;
  } catch (const Error&) {
    other = {};
  }
  if (!other.is(JsonType::object) || !own.is(JsonType::object)) return void(event.topic.key_change = KeyChange::no);
  scratch_.clear();
  for (const JsonValue part : other) {
    const JsonValue ours = own[part.name(arena)];
    for (const JsonValue value : {event.op == Op::remove ? ours : part, event.op == Op::remove ? part : ours})
      put_text(scratch_, plain_text(value, arena));
  }
  event.topic.changed_keys = arena.copy(scratch_);
}

void JsonDecoder::finish(const JsonRecord& record, JsonValue row, bool has_masks, Arena& arena, Event& event) {
  const JsonValue key = Unwrapped(record.key).payload;
  if (event.source.shares_lsns && event.topic.key_change == KeyChange::yes)
    name_changed_keys(record.other_key, key, arena, event);
  if (event.topic.is_flattened && key.is(JsonType::object)) find_table_in_key(key, row, arena, event);
  TableRules* const rules = has_masks || !rules_.is_plain() ? &rules_.of(event) : nullptr;
  if (rules != nullptr) rules->apply(event);

  // A record of an unknown shape looks like a flattened row, with the real row somewhere in a column.
  if (event.topic.is_op_guessed && !(options_.connector && options_.connector->transforms.flattens)) {
    for (const Cell& cell : event.cells) count_stray_markers(cell.bytes, event);
  }

  if (rules != nullptr && !rules->declared_key().empty()) {
    event.topic.has_declared_key = true;
    // A flattened delete may be only a null.
    take_key_columns(rules->declared_key(), row.is(JsonType::object) ? row : key, arena, event);
  } else if (record.opaque_key.empty() && key.is_nothing()) {
    const ColumnRules::Columns columns = options_.keys.general();
    if (columns.empty() && needs_key(event) && !record.has_key_field) {
      throw Error(ErrorKind::usage,
                  fmt::format("the events of {} come without their key",
                              event.table.label.empty() ? "this input" : event.table.label),
                  "Name the key columns with --key [TABLE:]COL,COL, such as --key id, or read the topic with kcat -J");
    }
    take_key_columns(columns, row, arena, event);
  } else {
    take_key(record, key, arena, event);
  }
}

// Heartbeats and the like cannot be told from flattened rows, and must pass through.
bool JsonDecoder::needs_key(const Event& event) {
  return !event.topic.is_flattened || std::ranges::any_of(event.cells, &Cell::is_open);
}

void JsonDecoder::find_table_in_key(JsonValue key, JsonValue row, Arena& arena, Event& event) const {
  static const Transforms defaults;
  const Transforms& transforms = options_.connector ? options_.connector->transforms : defaults;
  if (const JsonValue field = key[transforms.table_key_field]; field.exists()) {
    event.topic.key_names_table = true;
    event.topic.routed_from = field.text(arena);
  } else if (!event.topic.source_table.empty() && (row.is(JsonType::object) || !event.cells.empty())) {
    for (const JsonValue part : key) event.topic.key_names_table |= !has_column(event, row, part.name(arena));
  }
}

void JsonDecoder::take_message_key(const JsonRecord& record, Arena& arena, Event& event) {
  take_key(record, Unwrapped(record.key).payload, arena, event);
}

void JsonDecoder::take_key(const JsonRecord& record, JsonValue key, Arena& arena, Event& event) {
  key_parts_.clear();
  if (!record.opaque_key.empty()) {
    event.key = record.opaque_key;
  } else if (key.is(JsonType::object)) {
    for (const JsonValue part : key) key_parts_.push_back(part);
    join_key_parts(arena, event);
  } else if (!key.is_nothing()) {
    scratch_.clear();
    append_canonical(scratch_, key.raw());
    event.key = arena.copy(scratch_);
  }
}

void JsonDecoder::take_key_columns(const ColumnRules::Columns& columns, JsonValue row, Arena& arena, Event& event) {
  key_parts_.clear();
  for (const NamePattern& column : columns) {
    const std::size_t known = key_parts_.size();
    if (const JsonValue part = row[column.text()]; part.exists()) key_parts_.push_back(part);
    if (key_parts_.size() > known) continue;
    for (const JsonValue member : row) {
      if (column.matches(member.name(arena))) key_parts_.push_back(member);
    }
    if (key_parts_.size() > known) continue;
    // A delete has only the columns of its replica identity, or none.
    if (!needs_key(event) || (event.op == Op::remove && event.topic.has_declared_key)) return;
    throw Error(
        ErrorKind::usage,
        fmt::format("--key names the column {}, which this event of {} lacks", column.text(), event.table.label),
        "Give each table its own key with --key TABLE:COL,COL");
  }
  const auto is_marker = [&](JsonValue part) { return options_.markers.match(part.raw()) != MarkerForm::none; };
  if (std::ranges::none_of(key_parts_, is_marker)) join_key_parts(arena, event);
}

void JsonDecoder::join_key_parts(Arena& arena, Event& event) {
  if (key_parts_.empty()) return;
  // Sorted, so that the order of --key need not be that of the message key.
  std::ranges::sort(key_parts_, {}, [&](JsonValue part) { return part.name(arena); });
  scratch_.clear();
  for (const JsonValue part : key_parts_) put_text(scratch_, part.name(arena));
  event.key_columns = arena.copy(scratch_);
  scratch_.clear();
  for (const JsonValue part : key_parts_) {
    if (!scratch_.empty()) scratch_ += ',';
    append_canonical(scratch_, part.raw());
  }
  event.key = arena.copy(scratch_);
}

void JsonDecoder::add_named_facts(const RecordContext& record, ChangeFacts& facts,
                                  const std::function<std::string_view(std::string_view)>& field) const {
  const Transforms* const transforms = options_.connector ? &options_.connector->transforms : nullptr;
  for (const auto& [name, text] : record.other_headers) {
    if (transforms != nullptr && transforms->added_headers.contains(name)) {
      facts.set(transforms->added_headers.find(name)->second, text);
    } else if (is_added_field(name)) {
      facts.set(name.substr(2), text);
    }
  }
  if (transforms == nullptr) return;
  if (facts.connector_type.empty() && record.connector_type.empty()) facts.connector_type = options_.connector->type;
  for (const auto& [name, meaning] : transforms->added_fields) facts.set(meaning, field(name));
}

void JsonDecoder::count_stray_markers(std::string_view bytes, Event& event) const {
  const Markers& markers = options_.markers;
  // In JSON a marker starts a string, however deeply that is escaped. Avro has it as it is.
  const auto opened = [&](MarkerForm form) {
    return std::string_view(markers.json(form)).substr(0, markers.json(form).size() - 1);
  };
  const bool is_json = event.topic.codec == nullptr;
  for (const std::string_view marker :
       {is_json ? opened(MarkerForm::text) : std::string_view(markers.bytes()), opened(MarkerForm::base64)}) {
    for (std::string_view rest = bytes; rest.size() >= marker.size(); ++event.topic.stray_markers) {
      const auto* const found =
          static_cast<const char*>(memmem(rest.data(), rest.size(), marker.data(), marker.size()));
      if (found == nullptr) break;
      rest.remove_prefix(static_cast<std::size_t>(found - rest.data()) + marker.size());
    }
  }
}

}  // namespace detoast
