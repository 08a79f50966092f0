#pragma once

#include "formats/debezium/decode/protobuf_layout.h"
#include "formats/protobuf/wire.h"

namespace detoast {

/// Decodes Debezium's Protobuf: envelopes and flattened rows.
class ProtobufDecoder {
 public:
  explicit ProtobufDecoder(JsonDecoder& json) : events_(json) {}

  /// As JsonDecoder::decode, with `payload` in place of the record's value. The layout must live as long as the event.
  void decode(const JsonRecord& record, const ProtobufLayout& layout, std::string_view payload, Arena& arena,
              Event& event);

 private:
  void read_struct(const ProtobufLayout& layout, const ProtobufLayout::Struct& type, std::string_view payload,
                   Event& event);
  void read_fact(const FieldRole& role, const protobuf::Field& field, std::string_view payload);
  void finish_cells(const ProtobufLayout& layout, Arena& arena, Event& event);
  MarkerForm match(const protobuf::Field& field, std::string_view value);

  BinaryEvents events_;

  // About the record in hand.
  BinaryValue value_;
  struct RowBytes {
    const protobuf::Message* type = nullptr;
    std::string_view payload;
  } before_, after_;
  /// For each cell: the value so far, if its field is repeated.
  std::vector<std::string> repeated_;
  std::string scratch_;
};

}  // namespace detoast
