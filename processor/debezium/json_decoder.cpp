#include "processor/debezium/json_decoder.h"

#include <fmt/core.h>

#include <algorithm>

#include "detoast/error.h"
#include "processor/bytes.h"
#include "processor/json/json_text.h"

namespace detoast {
namespace {

/// Splits JsonConverter's {"schema":…,"payload":…}. A row with two such columns differs by its `schema`.
struct Unwrapped {
  explicit Unwrapped(JsonValue value) : payload(value) {
    if (!value.is(JsonType::object) || value.size() != 2) return;
    const JsonValue candidate = value["schema"];
    const JsonValue inner = value["payload"];
    const bool schemaless = candidate.is(JsonType::null) && (inner.is(JsonType::object) || inner.is(JsonType::null));
    if (inner.exists() && (schemaless || candidate["type"].is(JsonType::string))) {
      schema = candidate;
      payload = inner;
    }
  }

  JsonValue schema;
  JsonValue payload;
};

bool is_bare_envelope(JsonValue value) {
  return value.is(JsonType::object) && value["op"].is(JsonType::string) &&
         (value["source"].is(JsonType::object) || value["after"].is(JsonType::object) ||
          value["before"].is(JsonType::object));
}

ChangeFacts envelope_facts(JsonValue envelope, Arena& arena) {
  ChangeFacts facts{.op = envelope["op"].inside()};
  for (const JsonValue member : envelope["source"]) {
    if (member.has_name("name")) facts.connector = member.text(arena);
    if (member.has_name("db")) facts.database = member.text(arena);
    if (member.has_name("schema")) facts.schema = member.text(arena);
    if (member.has_name("table")) facts.table = member.text(arena);
    if (member.has_name("lsn")) facts.lsn = member.integer();
    if (member.has_name("txId")) facts.xid = member.integer();
    if (member.has_name("ts_us")) facts.commit_us = member.integer();
    if (member.has_name("ts_ms")) facts.commit_ms = member.integer();
    if (member.has_name("snapshot")) facts.is_incremental = member.raw() == "\"incremental\"";
  }
  if (facts.op != "r") return facts;
  facts.sent_us = envelope["ts_us"].integer();
  facts.sent_ms = envelope["ts_ms"].integer();
  return facts;
}

/// ExtractNewRecordState names an added field after how it was asked for: "lsn" or "source.lsn".
JsonValue added_field(JsonValue row, std::string_view plain, std::string_view from_source) {
  const JsonValue field = row[plain];
  return field.exists() ? field : row[from_source];
}

ChangeFacts flattened_facts(JsonValue row, Arena& arena) {
  const JsonValue op = row["__op"];
  const std::string_view deleted = row["__deleted"].raw();
  return {.op = op.is(JsonType::string) ? std::optional(op.inside()) : std::nullopt,
          .database = added_field(row, "__db", "__source_db").text(arena),
          .schema = added_field(row, "__schema", "__source_schema").text(arena),
          .table = added_field(row, "__table", "__source_table").text(arena),
          .lsn = added_field(row, "__lsn", "__source_lsn").integer(),
          .xid = added_field(row, "__txId", "__source_txId").integer(),
          .commit_us = row["__source_ts_us"].integer(),
          .commit_ms = row["__source_ts_ms"].integer(),
          .sent_us = row["__ts_us"].integer(),
          .sent_ms = row["__ts_ms"].integer(),
          .is_deleted = deleted == "\"true\"" || deleted == "true"};
}

Encoding encoding_of(JsonType type) {
  if (type == JsonType::string) return Encoding::json_string;
  if (type == JsonType::array) return Encoding::json_array;
  return type == JsonType::object ? Encoding::json_object : Encoding::json_scalar;
}

}  // namespace

JsonValue schema_around(JsonValue value) { return Unwrapped(value).schema; }

bool is_envelope(JsonValue value) { return is_bare_envelope(Unwrapped(value).payload); }

void JsonDecoder::decode(const JsonRecord& record, Arena& arena, Event& event) {
  const Unwrapped value(record.value);
  const bool flattened = !is_bare_envelope(value.payload);
  JsonValue row = value.payload;
  if (!flattened) {
    describer_.describe_envelope(envelope_facts(row, arena), record, arena, event);
    row = row[event.op == Op::remove ? "before" : "after"];
  } else if (row.is(JsonType::object)) {
    const ChangeFacts facts = flattened_facts(row, arena);
    describer_.describe_flattened(&facts, record, arena, event);
  } else if (row.is_nothing()) {
    describer_.describe_flattened(nullptr, record, arena, event);
  } else {
    ChangeDescriber::describe_other(record, event);
  }
  if (event.op == Op::other || event.op == Op::truncate) return;

  if (event.op != Op::remove) {
    if (!row.is(JsonType::object)) throw Error(ErrorKind::input, "the event has no `after` row");
    const bool has_schema = value.schema.is(JsonType::object);
    decode_cells(row, has_schema ? &schemas_.columns(value.schema.raw(), !flattened) : nullptr, flattened, arena,
                 event);
    ChangeDescriber::finish_row(record, event);
  }
  decode_key(record, row, flattened, arena, event);
}

void JsonDecoder::decode_cells(JsonValue row, const ConnectSchemas::Fields* fields, bool flattened, Arena& arena,
                               Event& event) {
  const std::vector<std::string>& unchanged = rules_for(event.table.label).null_is_unchanged;
  for (const JsonValue member : row) {
    const std::string_view name = member.name(arena);
    if (flattened && is_added_field(name)) continue;
    Cell& cell = event.cells.emplace_back();
    cell.name = name;
    cell.encoding = encoding_of(member.type());
    cell.null_is_marker = !unchanged.empty() && std::ranges::find(unchanged, cell.name) != unchanged.end();
    cell.can_be_withheld = cell.null_is_marker || cell.encoding != Encoding::json_scalar;
    if (cell.encoding != Encoding::json_scalar) cell.marker_form = options_.markers.match(member.raw());
    if (fields != nullptr) {
      if (const auto field = fields->find(cell.name); field != fields->end()) {
        cell.type = field->second.type;
        if (!field->second.allows(cell.marker_form)) cell.marker_form = MarkerForm::none;
      }
    }

    if (member.is(JsonType::null) && cell.null_is_marker && !nulls_are_real(event)) cell.encoding = Encoding::json_any;
    if (cell.marker_form != MarkerForm::none || cell.encoding == Encoding::json_any) {
      cell.presence = Presence::withheld;
      cell.marker = member.raw();
    } else if (!member.is(JsonType::null)) {
      cell.presence = Presence::present;
      cell.bytes = member.raw();
      // A stored value may later be filled into a record that must stay on one line.
      if (member.type() >= JsonType::array && cell.bytes.find_first_of("\n\r\t") != std::string_view::npos) {
        scratch_.clear();
        append_canonical(scratch_, cell.bytes);
        cell.bytes = arena.copy(scratch_);
      }
    }
  }
}

void JsonDecoder::decode_key(const JsonRecord& record, JsonValue row, bool flattened, Arena& arena, Event& event) {
  if (!record.opaque_key.empty()) {
    event.key = record.opaque_key;
    return;
  }
  const JsonValue key = Unwrapped(record.key).payload;
  key_parts_.clear();
  if (key.is(JsonType::object)) {
    for (const JsonValue part : key) key_parts_.push_back(part);
  } else if (key.is_nothing()) {
    // Heartbeats and the like cannot be told from flattened rows, and must pass through.
    const bool needs_key = !flattened || std::ranges::any_of(event.cells, &Cell::is_open);
    const std::vector<std::string>& names = rules_for(event.table.label).key;
    for (const std::string& name : names) {
      key_parts_.push_back(row[name]);
      if (key_parts_.back().exists()) continue;
      if (!needs_key) return;
      throw Error(ErrorKind::usage,
                  fmt::format("--key names the column {}, which this event of {} lacks", name, event.table.label),
                  "Give each table its own key with --key TABLE:COL,COL");
    }
    if (names.empty() && needs_key && !record.has_key_field) {
      throw Error(ErrorKind::usage,
                  fmt::format("the events of {} come without their key",
                              event.table.label.empty() ? "this input" : event.table.label),
                  "Name the key columns with --key [TABLE:]COL,COL, such as --key id, or read the topic with kcat -J");
    }
  } else {
    scratch_.clear();
    append_canonical(scratch_, key.raw());
    event.key = arena.copy(scratch_);
  }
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

const JsonDecoder::TableRules& JsonDecoder::rules_for(std::string_view label) {
  static const TableRules none;
  if (options_.keys.empty() && options_.null_is_unchanged.empty()) return none;
  if (const auto found = rules_.find(label); found != rules_.end()) return found->second;
  return rules_[std::string(label)] = {options_.keys.most_specific(label), options_.null_is_unchanged.all(label)};
}

}  // namespace detoast
