#include "formats/debezium/decode/json_shapes.h"

#include <algorithm>
#include <array>

namespace detoast {
namespace {

/// ExtractNewRecordState names an added field after how it was asked for: "lsn" or "source.lsn".
JsonValue added_field(JsonValue row, std::string_view plain, std::string_view from_source) {
  const JsonValue field = row[plain];
  return field.exists() ? field : row[from_source];
}

}  // namespace

Unwrapped::Unwrapped(JsonValue value) : payload(value) {
  if (!value.is(JsonType::object) || value.size() != 2) return;
  const JsonValue candidate = value["schema"];
  const JsonValue inner = value["payload"];
  const bool schemaless = candidate.is(JsonType::null) && (inner.is(JsonType::object) || inner.is(JsonType::null));
  if (inner.exists() && (schemaless || candidate["type"].is(JsonType::string))) {
    schema = candidate;
    payload = inner;
  }
}

bool is_cloud_event(JsonValue value) {
  return value["specversion"].is(JsonType::string) && value["source"].raw().starts_with("\"/debezium/") &&
         value["type"].raw().starts_with("\"io.debezium.");
}

bool is_envelope(JsonValue value) { return is_bare_envelope(Unwrapped(value).payload) || is_cloud_event(value); }

bool is_bare_envelope(JsonValue value) {
  return value.is(JsonType::object) && value["op"].is(JsonType::string) &&
         (value["source"].is(JsonType::object) || value["after"].is(JsonType::object) ||
          value["before"].is(JsonType::object));
}

ChangeFacts envelope_facts(JsonValue envelope, Arena& arena) {
  ChangeFacts facts{.op = envelope["op"].inside()};
  JsonValue commit_ms;
  for (const JsonValue member : envelope["source"]) {
    const std::string_view name = member.name(arena);
    if (name == "connector")
      facts.connector_type = member.text(arena);
    else if (name == "name")
      facts.connector = member.text(arena);
    else if (name == "db")
      facts.database = member.text(arena);
    else if (name == "schema")
      facts.schema = member.text(arena);
    else if (name == "table")
      facts.table = member.text(arena);
    else if (name == "lsn")
      facts.lsn = member.integer();
    else if (name == "file")
      facts.file = member.text(arena);
    else if (name == "pos")
      facts.offset = member.integer();
    else if (name == "txId")
      facts.xid = member.integer();
    else if (name == "ts_us")
      facts.commit_us = member.integer();
    else if (name == "ts_ms")
      commit_ms = member;
    else if (name == "snapshot")
      facts.is_incremental = member.raw() == "\"incremental\"";
  }
  if (!facts.commit_us) facts.commit_ms = commit_ms.integer();
  if (facts.op != "r") return facts;
  facts.sent_us = envelope["ts_us"].integer();
  facts.sent_ms = envelope["ts_ms"].integer();
  return facts;
}

ChangeFacts flattened_facts(JsonValue row, Arena& arena) {
  const JsonValue op = row["__op"];
  const std::string_view deleted = row["__deleted"].raw();
  return {.op = op.is(JsonType::string) ? std::optional(op.inside()) : std::nullopt,
          .connector_type = added_field(row, "__connector", "__source_connector").text(arena),
          .database = added_field(row, "__db", "__source_db").text(arena),
          .schema = added_field(row, "__schema", "__source_schema").text(arena),
          .table = added_field(row, "__table", "__source_table").text(arena),
          .lsn = added_field(row, "__lsn", "__source_lsn").integer(),
          .xid = added_field(row, "__txId", "__source_txId").integer(),
          .file = added_field(row, "__file", "__source_file").text(arena),
          .offset = added_field(row, "__pos", "__source_pos").integer(),
          .commit_us = row["__source_ts_us"].integer(),
          .commit_ms = row["__source_ts_ms"].integer(),
          .sent_us = row["__ts_us"].integer(),
          .sent_ms = row["__ts_ms"].integer(),
          .is_deleted = deleted == "\"true\"" || deleted == "true"};
}

ChangeFacts cloud_event_facts(JsonValue event, Arena& arena) {
  // An attribute's name has no underscore.
  using Names = std::pair<std::string_view, std::string_view>;
  constexpr std::array<Names, 2> renamed{{{"tsms", "source_ts_ms"}, {"tsus", "source_ts_us"}}};
  constexpr std::string_view prefix = "iodebezium";
  ChangeFacts facts;
  // The id is "name:shop;lsn:1;txId:2;...", and the source "/debezium/postgresql/shop".
  for (std::string_view id = event["id"].text(arena); id.find(':') != std::string_view::npos;) {
    const std::string_view part = id.substr(0, id.find(';'));
    facts.set(part.substr(0, part.find(':')), part.substr(part.find(':') + 1));
    id.remove_prefix(std::min(part.size() + 1, id.size()));
  }
  const std::string_view source = event["source"].text(arena).substr(std::string_view("/debezium/").size());
  facts.connector_type = source.substr(0, source.find('/'));
  for (const JsonValue member : event) {
    const std::string_view name = member.name(arena);
    if (!name.starts_with(prefix) || member.is_nothing()) continue;
    const auto* const other = std::ranges::find(renamed, name.substr(prefix.size()), &Names::first);
    facts.set(other == renamed.end() ? name.substr(prefix.size()) : other->second, plain_text(member, arena));
  }
  return facts;
}

std::string_view plain_text(JsonValue value, Arena& arena) {
  return value.is(JsonType::string) ? value.text(arena) : value.is_nothing() ? "" : value.raw();
}

}  // namespace detoast
