#pragma once

#include "formats/avro/binary.h"
#include "formats/debezium/decode/avro_layout.h"
#include "formats/debezium/decode/json_decoder.h"

namespace detoast {

/// Decodes Debezium's Avro: envelopes and flattened rows. A cell's bytes and marker are the value's own, without the
/// index of its union, so that they fit the column however it is made nullable.
class AvroDecoder {
 public:
  /// Keys are JSON by now, so that a row is the same in either format. `json` decodes them, and has the options.
  explicit AvroDecoder(JsonDecoder& json);

  /// As JsonDecoder::decode, with `body` in place of the record's value. The layout must live as long as the event.
  void decode(const JsonRecord& record, const AvroLayout& layout, std::string_view body, Arena& arena, Event& event);

 private:
  void read_fields(const std::vector<AvroLayout::Field>& fields, avro::Reader& reader, Event& event);
  void read_cell(const AvroLayout::Field& field, avro::Reader& reader, Event& event);
  MarkerForm match_collection(const avro::Node& type, std::string_view bytes);
  std::string_view field_text(const Event& event, std::string_view name, Arena& arena) const;
  JsonValue key_row(const Event& event, Arena& arena);

  JsonDecoder& json_;
  ChangeDescriber describer_;
  /// The marker of an hstore in mode `json`.
  std::string hstore_text_;

  // About the record in hand.
  ChangeFacts facts_;
  bool has_row_ = false;
  bool has_masks_ = false;
  /// The type and the bytes of the old and of the new row, if they are there.
  struct RowBytes {
    const avro::Node* type = nullptr;
    std::string_view bytes;
  } before_, after_;
  JsonIndex row_index_;
  std::size_t collection_bytes_ = 0;
  std::string scratch_;
};

}  // namespace detoast
