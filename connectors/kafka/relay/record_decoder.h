#pragma once

#include "connectors/kafka/relay/input_record.h"
#include "formats/debezium/decode/avro_decoder.h"
#include "formats/debezium/decode/protobuf_decoder.h"
#include "formats/registry/framing.h"

namespace detoast::kafka {

/// Makes items of a topic's records, whatever the framing and format of each key and value.
class RecordDecoder {
 public:
  /// Without a `schemas` registry it reads only plain JSON.
  RecordDecoder(DecoderOptions options, registry::Registry* schemas) : json_(std::move(options)), registry_(schemas) {}

  /// Adds one item, which is unreadable if the record is. The record must live as long as the batch. A registry that
  /// cannot be asked is an error of the run, not of the record.
  Item& add(Batch& batch, InputRecord& record);

 private:
  void decode(InputRecord& record, JsonRecord& json, Arena& arena, Event& event);
  std::uint64_t read_key(InputRecord& record, const registry::Framing& framing, JsonRecord& json, Arena& arena);
  void read_value(InputRecord& record, const registry::Framing& framing, JsonRecord& json, Arena& arena, Event& event);

  JsonDecoder json_;
  AvroDecoder avro_{json_};
  ProtobufDecoder protobuf_{json_};
  registry::Registry* registry_;
  JsonIndex key_index_;
  JsonIndex value_index_;
  std::string key_json_;
};

}  // namespace detoast::kafka
