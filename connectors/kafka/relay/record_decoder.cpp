#include "connectors/kafka/relay/record_decoder.h"

#include "connectors/kafka/relay/lane.h"
#include "detoast/error.h"
#include "processor/debezium/broken_json.h"
#include "processor/flags.h"

namespace detoast::kafka {

Item& RecordDecoder::add(Batch& batch, InputRecord& record) {
  Item& item = batch.add();
  item.detail = &record;
  try {
    if (record.kind == InputRecord::Kind::record) {
      decode(record, batch.arena(), item.event);
    } else {
      item.event.op = record.kind == InputRecord::Kind::forget ? Op::forget : Op::progress;
    }
  } catch (const Error& error) {
    Event tombstone;
    decoder_.decode(with_key(record), batch.arena(), tombstone);
    item.event.clear();
    item.event.key = tombstone.key;
    item.unchanged_columns = batch.arena().copy(columns_shown_unchanged(record.value.value_or(""), decoder_.markers()));
    item.unreadable = batch.arena().copy(error.what());
  }
  item.event.scope = record.lane->scope;
  item.size_bytes = record.size_bytes();
  batch.account(item);
  return item;
}

JsonRecord RecordDecoder::with_key(const InputRecord& record) {
  JsonRecord json{.topic = record.lane->input.topic,
                  .partition = record.lane->input.number,
                  .timestamp_ms = std::max<std::int64_t>(record.timestamp_ms, 0),
                  .key_change = KeyChange::no};
  try {
    if (record.key) json.key = key_index_.parse(*record.key);
  } catch (const Error&) {
    // StringConverter writes Struct{id=1}.
    json.opaque_key = *record.key;
  }
  return json;
}

void RecordDecoder::decode(InputRecord& record, Arena& arena, Event& event) {
  JsonRecord json = with_key(record);
  bool has_schema_id = false;
  for (std::size_t i = 0, count = record.headers.size(); i < count; ++i) {
    const auto [name, text] = record.headers[i];
    json.see_header(name, text.value_or(""));
    record.has_flags |= is_flag_header(name);
    has_schema_id |= name == "apicurio.value.globalId" || name == "apicurio.value.contentId";
  }
  if (record.value && record.value->empty()) return;
  try {
    if (record.value) json.value = value_index_.parse(*record.value);
  } catch (const Error& error) {
    if (!has_schema_id && !record.value->starts_with('\0')) {
      throw Error(ErrorKind::input, std::string("the value is ") + error.what());
    }
    throw Error(ErrorKind::input, "the value is framed for a schema registry, as Avro is, and relay reads only JSON",
                "Give the connector JsonConverter, or leave the topic out");
  }
  decoder_.decode(json, arena, event);
}

}  // namespace detoast::kafka
