#pragma once

#include "formats/avro/binary.h"
#include "formats/debezium/decode/avro_layout.h"

namespace detoast {

/// Decodes Debezium's Avro: envelopes and flattened rows. A cell's bytes and marker are the value's own, without the
/// index of its union, so that they fit the column however it is made nullable.
class AvroDecoder {
 public:
  explicit AvroDecoder(JsonDecoder& json) : events_(json) {}

  /// As JsonDecoder::decode, with `body` in place of the record's value. The layout must live as long as the event.
  void decode(const JsonRecord& record, const AvroLayout& layout, std::string_view body, Arena& arena, Event& event);

 private:
  void read_fields(const std::vector<AvroLayout::Field>& fields, avro::Reader& reader, Event& event);
  void read_cell(const AvroLayout::Field& field, avro::Reader& reader, Event& event);
  MarkerForm match_collection(const avro::Node& type, std::string_view bytes);
  void append_key_row(bool is_old, std::string& json) const;

  BinaryEvents events_;

  // About the record in hand.
  BinaryValue value_;
  /// The type and the bytes of the old and of the new row, if they are there.
  struct RowBytes {
    const avro::Node* type = nullptr;
    std::string_view bytes;
  } before_, after_;
  std::string scratch_;
};

}  // namespace detoast
