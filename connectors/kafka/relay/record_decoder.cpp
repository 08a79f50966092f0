#include "connectors/kafka/relay/record_decoder.h"

#include "connectors/kafka/relay/lane.h"
#include "detoast/error.h"
#include "formats/avro/json_bridge.h"
#include "formats/debezium/decode/broken_json.h"
#include "formats/debezium/decode/json_shapes.h"
#include "formats/protobuf/json_bridge.h"
#include "processor/model/flags.h"
#include "processor/stage/state/row_record.h"

namespace detoast::kafka {
namespace {

using registry::Framed;
using registry::Side;

constexpr std::size_t max_key_bytes = std::size_t{1} << 20U;
// Those of keys that name no schema.
constexpr std::uint64_t plain_json_encoding = 1;
constexpr std::uint64_t opaque_encoding = 2;

std::uint64_t encoding_of(registry::SchemaId id) {
  return id.number << 4U | (8U + static_cast<unsigned>(id.numbering));
}

ProtobufBody protobuf_body(const Framed& framed) {
  if (!framed.header_rest) return ProtobufBody(framed.body);
  if (framed.body.starts_with('\0')) throw Error(ErrorKind::input, "it is no Protobuf message, as its header says");
  ProtobufBody body(framed.header_rest->empty() ? std::string_view("\0", 1) : *framed.header_rest);
  body.payload = framed.body;
  return body;
}

Control::Kind control_kind(InputRecord::Kind kind) {
  return kind == InputRecord::Kind::forget ? Control::Kind::forget
         : kind == InputRecord::Kind::hole ? Control::Kind::compacted
                                           : Control::Kind::progress;
}

/// Puts "the key: " or the like before the errors that are about the record.
template <class Read>
auto naming(const char* part, const Read& read) {
  try {
    return read();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::input) throw;
    throw Error(ErrorKind::input, std::string(part) + error.what());
  }
}

}  // namespace

Item& RecordDecoder::add(Batch& batch, InputRecord& record) {
  const bool is_record = record.kind == InputRecord::Kind::record;
  Item& item =
      is_record
          ? batch.add()
          : batch.add(Control{
                .kind = control_kind(record.kind), .scope = record.lane->scope, .partition_end = record.partition_end});
  item.raw = &record;
  JsonRecord json{{.topic = record.lane->input.topic,
                   .partition = record.lane->input.number,
                   .timestamp_ms = std::max<std::int64_t>(record.timestamp_ms, 0),
                   .key_change = KeyChange::no}};
  try {
    if (is_record) decode(record, json, batch.arena(), item.event);
  } catch (const Error& error) {
    item.is_misuse = error.kind() == ErrorKind::usage;
    if (error.kind() != ErrorKind::input && !item.is_misuse) throw;
    item.event.clear();
    json_.take_message_key(json, batch.arena(), item.event);
    item.unchanged_columns = batch.arena().copy(columns_shown_unchanged(record.value.value_or(""), json_.markers()));
    item.unreadable = batch.arena().copy(error.what());
  }
  item.event.scope = record.lane->scope;
  item.event.topic.offset = record.offset;
  if (const Route* route = record.lane->route.get()) item.event.topic.max_stored_bytes = route->max_stored_bytes;
  item.size_bytes = record.size_bytes();
  batch.account(item, record.headers_bytes);
  return item;
}

void RecordDecoder::decode(InputRecord& record, JsonRecord& json, Arena& arena, Event& event) {
  registry::Framing framing;
  for (std::size_t i = 0, count = record.headers.size(); i < count; ++i) {
    const auto [name, text] = record.headers[i];
    json.see_header(name, text.value_or(""));
    framing.see_header(name, text.value_or(""));
    record.has_flags |= is_flag_header(name);
    record.has_references |= name == offloaded_header;
  }
  if (record.key) {
    const std::uint64_t encoding =
        naming("its key cannot be read: ", [&] { return read_key(record, framing, json, arena); });
    event.topic.key_encoding = {encoding, json.topic};
  }
  read_value(record, framing, json, arena, event);
}

// Returns what tells its encoding from others.
std::uint64_t RecordDecoder::read_key(InputRecord& record, const registry::Framing& framing, JsonRecord& json,
                                      Arena& arena) {
  std::string_view text = record.key.value();
  const std::optional<Framed> framed = registry_ != nullptr ? framing.unwrap(Side::key, text) : std::nullopt;
  if (framed) {
    record.key_schema = registry_->find(framed->id, json.topic, Side::key);
    text = framed->body;
    if (const auto& schema = record.key_schema->avro) {
      avro::Reader reader(text);
      key_json_.clear();
      avro::append_as_json(key_json_, reader, schema->root(), max_key_bytes);
      reader.expect_end();
      text = arena.copy(key_json_);
    } else if (const auto& proto = record.key_schema->protobuf) {
      const ProtobufBody body = protobuf_body(*framed);
      key_json_.clear();
      protobuf::append_as_json(key_json_, body.payload, proto->message(body.indexes), max_key_bytes);
      text = arena.copy(key_json_);
    }
  }
  try {
    json.key = key_index_.parse(text);
  } catch (const Error&) {
    // StringConverter writes Struct{id=1}.
    json.opaque_key = text;
    return framed ? encoding_of(framed->id) : opaque_encoding;
  }
  if (framed) return encoding_of(framed->id);
  const JsonValue schema = Unwrapped(json.key).schema;
  record.key_connect_schema = schema.raw();
  return schema.exists() ? ValueHash::of(schema.raw()).low | 1U : plain_json_encoding;
}

void RecordDecoder::read_value(InputRecord& record, const registry::Framing& framing, JsonRecord& json, Arena& arena,
                               Event& event) {
  if (!record.value) return json_.decode(json, arena, event);
  std::string_view text = *record.value;
  if (const std::optional<Framed> framed = framing.unwrap(Side::value, text)) {
    if (registry_ == nullptr) {
      throw Error(ErrorKind::input, "the value is framed for a schema registry, as Avro is",
                  "Name that with --schema-registry URL");
    }
    record.value_schema = registry_->find(framed->id, json.topic, Side::value);
    text = framed->body;
    if (const auto& layout = record.value_schema->layout) return avro_.decode(json, *layout, text, arena, event);
    if (const auto& proto = record.value_schema->protobuf) {
      if (!framed->header_rest &&
          (framed->id.numbering != registry::SchemaId::Numbering::confluent || text.size() == record.value->size()))
        throw Error(ErrorKind::input, "the value is Protobuf in Apicurio's framing",
                    "Have the converter use Confluent's");
      const ProtobufBody body = protobuf_body(*framed);
      const ProtobufLayout& its = record.value_schema->layout_of(proto->message(body.indexes));
      return protobuf_.decode(json, its, body.payload, arena, event);
    }
  } else if (text.empty()) {
    return;
  } else if (text[0] == 0) {
    throw Error(ErrorKind::input,
                "the value is not JSON, and too short to be framed for a schema registry, as Avro is");
  }
  json.value = naming("the value is ", [&] { return value_index_.parse(text); });
  record.value_connect_schema = Unwrapped(json.value).schema.raw();
  json_.decode(json, arena, event);
}

}  // namespace detoast::kafka
