#pragma once

#include "connectors/kafka/relay/input_record.h"
#include "processor/debezium/json_decoder.h"

namespace detoast::kafka {

/// Makes items of a topic's records.
class RecordDecoder {
 public:
  explicit RecordDecoder(DecoderOptions options) : decoder_(std::move(options)) {}

  /// Adds one item, which is unreadable if the record is. The record must live as long as the batch.
  Item& add(Batch& batch, InputRecord& record);

 private:
  JsonRecord with_key(const InputRecord& record);
  void decode(InputRecord& record, Arena& arena, Event& event);

  JsonDecoder decoder_;
  JsonIndex key_index_;
  JsonIndex value_index_;
};

}  // namespace detoast::kafka
