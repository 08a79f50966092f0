#include "processor/debezium/json_decoder.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <limits>

#include "detoast/error.h"
#include "processor/bytes.h"
#include "processor/flags.h"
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

Op op_of(JsonValue op) {
  if (op.raw().size() != 3) return Op::other;
  constexpr std::string_view letters = "cudrt";
  constexpr std::array ops{Op::create, Op::update, Op::remove, Op::snapshot, Op::truncate};
  const std::size_t index = letters.find(op.raw()[1]);
  return index == std::string_view::npos ? Op::other : ops[index];
}

/// A time that Debezium gives in microseconds or, before 2.6, only in milliseconds.
std::int64_t time_us(JsonValue micros, JsonValue millis) {
  constexpr std::int64_t max_ms = std::numeric_limits<std::int64_t>::max() / 1000;
  if (const auto exact = micros.integer()) return *exact;
  return std::clamp<std::int64_t>(millis.integer().value_or(0), 0, max_ms) * 1000;
}

/// The members of `source` that matter, found in one pass.
struct SourceBlock {
  explicit SourceBlock(JsonValue source) {
    for (const JsonValue member : source) {
      if (member.has_name("name")) name = member;
      if (member.has_name("db")) db = member;
      if (member.has_name("schema")) schema = member;
      if (member.has_name("table")) table = member;
      if (member.has_name("lsn")) lsn = member;
      if (member.has_name("txId")) xid = member;
      if (member.has_name("ts_us")) ts_us = member;
      if (member.has_name("ts_ms")) ts_ms = member;
      if (member.has_name("snapshot")) snapshot = member;
    }
  }

  JsonValue name, db, schema, table, lsn, xid, ts_us, ts_ms, snapshot;
};

/// ExtractNewRecordState names an added field after how it was asked for: "lsn" or "source.lsn".
JsonValue added_field(JsonValue row, std::string_view plain, std::string_view from_source) {
  const JsonValue field = row[plain];
  return field.exists() ? field : row[from_source];
}

void set_position(Event& event, JsonValue lsn, JsonValue xid, std::int64_t commit_time_us) {
  event.lsn = Lsn{static_cast<std::uint64_t>(lsn.integer().value_or(0))};
  if (const auto id = xid.integer()) event.xid = static_cast<std::uint32_t>(*id);
  event.commit_time_us = commit_time_us;
}

std::string_view name_view(std::string_view connector, const Event& event, std::string& scratch, Arena& arena) {
  // Incremental snapshot rows have no LSN, and each has a time of its own.
  if (event.lsn == Lsn{} || event.commit_time_us == 0) return {};
  scratch.clear();
  put_text(scratch, connector);
  put_varint(scratch, number(event.lsn));
  put_signed_varint(scratch, event.commit_time_us);
  return arena.copy(scratch);
}

std::string_view dotted(std::initializer_list<std::string_view> parts, std::string& scratch) {
  scratch.clear();
  for (const std::string_view part : parts) {
    if (!part.empty()) scratch.append(scratch.empty() ? "" : ".").append(part);
  }
  return scratch;
}

Encoding encoding_of(JsonType type) {
  if (type == JsonType::string) return Encoding::json_string;
  if (type == JsonType::array) return Encoding::json_array;
  return type == JsonType::object ? Encoding::json_object : Encoding::json_scalar;
}

/// True for the fields that ExtractNewRecordState adds to a row.
bool is_added_field(std::string_view name) {
  if (!name.starts_with("__")) return false;
  name.remove_prefix(2);
  constexpr std::array<std::string_view, 16> known{"deleted", "op",      "table",     "schema",  "db",    "name",
                                                   "lsn",     "txId",    "ts_ms",     "ts_us",   "ts_ns", "snapshot",
                                                   "xmin",    "version", "connector", "sequence"};
  return name.starts_with("source_") || name.starts_with("transaction_") || std::ranges::count(known, name) > 0;
}

}  // namespace

void JsonRecord::see_header(std::string_view name, std::string_view text) {
  // The header's value only looks like JSON, so it is never parsed.
  if (name == "__debezium.newkey" || name == "__debezium.oldkey") key_change = KeyChange::yes;
  if (name == looked_up_flag.header) looked_up_columns = text;
}

bool is_envelope(JsonValue value) { return is_bare_envelope(Unwrapped(value).payload); }

void JsonDecoder::decode(const JsonRecord& record, Arena& arena, Event& event) {
  const Unwrapped value(record.value);
  event.stream = Stream::debezium;
  event.partition = record.partition;
  event.key_change = record.key_change;

  const bool flattened = !is_bare_envelope(value.payload);
  JsonValue row = value.payload;
  if (flattened) {
    decode_flattened(record, row, arena, event);
  } else {
    row = decode_envelope(value.payload, arena, event);
  }
  if (event.op == Op::other || event.op == Op::truncate) return;

  if (event.op != Op::remove) {
    if (!row.is(JsonType::object)) throw Error(ErrorKind::input, "the event has no `after` row");
    const bool has_schema = value.schema.is(JsonType::object);
    decode_cells(row, has_schema ? &schemas_.columns(value.schema.raw(), !flattened) : nullptr, flattened, arena,
                 event);
    event.small_means_inline = event.op != Op::snapshot;
  }
  if (!record.looked_up_columns.empty()) {
    const std::vector<std::string> names = split_names(record.looked_up_columns);
    for (Cell& cell : event.cells) cell.inexact = cell.has_value() && std::ranges::count(names, cell.name) > 0;
  }
  decode_key(record, row, flattened, arena, event);
}

// Returns the row that holds the key's columns.
JsonValue JsonDecoder::decode_envelope(JsonValue envelope, Arena& arena, Event& event) {
  event.op = op_of(envelope["op"]);
  const SourceBlock source(envelope["source"]);
  const std::string_view connector = source.name.text(arena);
  TableName& table = event.table;
  table.database = source.db.text(arena);
  table.schema = source.schema.text(arena);
  table.name = source.table.text(arena);
  table.label = arena.copy(dotted({connector, table.schema, table.name}, scratch_));
  scratch_ = "e";
  for (const std::string_view part : {connector, table.database, table.schema, table.name}) put_text(scratch_, part);
  table.id = arena.copy(scratch_);

  set_position(event, source.lsn, source.xid, time_us(source.ts_us, source.ts_ms));
  if (event.op == Op::snapshot) {
    event.read_at.commit_time_us = std::max(event.commit_time_us, time_us(envelope["ts_us"], envelope["ts_ms"]));
    if (source.snapshot.raw() != "\"incremental\"") event.snapshot_view = name_view(connector, event, scratch_, arena);
  }
  return envelope[event.op == Op::remove ? "before" : "after"];
}

void JsonDecoder::decode_flattened(const JsonRecord& record, JsonValue row, Arena& arena, Event& event) {
  if (!row.is_nothing() && !row.is(JsonType::object)) return;
  name_flattened_table(record.topic, row, arena, event);
  // A null is a flattened delete, or an envelope's tombstone, which then finds no such table.
  if (row.is_nothing()) {
    event.op = Op::remove;
    return;
  }
  const JsonValue op = row["__op"];
  const std::string_view deleted = row["__deleted"].raw();
  event.op = op.is(JsonType::string) ? op_of(op) : record.key_change == KeyChange::yes ? Op::create : Op::update;
  if (deleted == "\"true\"" || deleted == "true") event.op = Op::remove;

  set_position(event, added_field(row, "__lsn", "__source_lsn"), added_field(row, "__txId", "__source_txId"),
               time_us(row["__source_ts_us"], row["__source_ts_ms"]));
  if (event.op == Op::snapshot && event.commit_time_us != 0) {
    // The record's own timestamp stands in for the envelope's where that was not added.
    const std::int64_t envelope_us = time_us(row["__ts_us"], row["__ts_ms"]);
    event.read_at.commit_time_us =
        std::max(event.commit_time_us, envelope_us != 0 ? envelope_us : record.timestamp_ms * 1000);
    event.snapshot_view = name_view(event.table.id, event, scratch_, arena);
  }
}

void JsonDecoder::name_flattened_table(std::string_view topic, JsonValue row, Arena& arena, Event& event) {
  TableName& table = event.table;
  table.database = added_field(row, "__db", "__source_db").text(arena);
  table.schema = added_field(row, "__schema", "__source_schema").text(arena);
  table.name = added_field(row, "__table", "__source_table").text(arena);
  if (topic.empty() && !row.is_nothing()) last_flattened_table_ = dotted({table.schema, table.name}, scratch_);
  table.id = arena.copy(scratch_.assign("f").append(topic.empty() ? last_flattened_table_ : topic));
  table.label = table.id.substr(1);
}

void JsonDecoder::decode_cells(JsonValue row, const ConnectSchemas::Fields* fields, bool flattened, Arena& arena,
                               Event& event) {
  const std::vector<std::string>& unchanged = rules_for(event.table.label).null_is_unchanged;
  const bool nulls_are_real = event.op == Op::snapshot || (event.op == Op::create && event.key_change == KeyChange::no);
  for (const JsonValue member : row) {
    Cell cell{.name = member.name(arena), .encoding = encoding_of(member.type())};
    if (flattened && is_added_field(cell.name)) continue;
    cell.null_is_marker = std::ranges::find(unchanged, cell.name) != unchanged.end();
    cell.can_be_withheld = cell.null_is_marker || cell.encoding != Encoding::json_scalar;
    if (cell.encoding != Encoding::json_scalar) cell.marker_form = options_.markers.match(member.raw());
    if (fields != nullptr) {
      if (const auto field = fields->find(cell.name); field != fields->end()) {
        cell.type = field->second.type;
        if (!field->second.allows(cell.marker_form)) cell.marker_form = MarkerForm::none;
      }
    }

    if (member.is(JsonType::null) && cell.null_is_marker && !nulls_are_real) cell.encoding = Encoding::json_any;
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
    event.cells.push_back(cell);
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
