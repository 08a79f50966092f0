#pragma once

// What the decoders of Avro and of Protobuf share.

#include <functional>

#include "formats/debezium/decode/json_decoder.h"

namespace detoast {

enum class ValueShape : std::uint8_t { envelope, flattened, other };

/// What a field of an envelope, of its `source` or of a flattened row is for.
struct FieldRole {
  enum class Kind : std::uint8_t { none, text, number, op, snapshot, deleted, column, source, before, after };
  enum class Holds : std::uint8_t { text, integer, boolean, other };

  /// `name` is the field's place in an envelope, with "source_" before those of `source`.
  static FieldRole of_fact(std::string_view name, Holds holds);
  /// For a field of a flattened row.
  static FieldRole in_flattened_row(std::string_view name, Holds holds);

  /// For the kinds from `text` to `deleted`, other than `number`.
  void take_text(std::string_view value, ChangeFacts& facts) const;

  Kind kind = Kind::none;
  std::string_view ChangeFacts::* text = nullptr;
  ChangeFacts::Number ChangeFacts::* number = nullptr;
};

/// What a decoder has found in a record's value, besides the cells.
struct BinaryValue {
  ValueShape shape = ValueShape::other;
  std::string_view body;
  ChangeFacts facts;
  bool is_null = false;
  bool has_after = false;
  bool has_masks = false;
  /// Of the row's arrays and maps.
  std::size_t collection_bytes = 0;
};

class BinaryEvents {
 public:
  /// A larger value does not fit an index, and so is no key's.
  static constexpr std::size_t max_key_column_bytes = 8192;
  static constexpr std::size_t max_key_row_bytes = std::size_t{16} << 20U;

  /// Keys are JSON by now, so that a row is the same in every format. `json` decodes them, and has the options.
  explicit BinaryEvents(JsonDecoder& json);

  const Markers& markers() const { return json_.markers(); }
  /// For the bytes of a string.
  MarkerForm match_text(std::string_view text) const {
    return text == markers().text() ? MarkerForm::text
           : text == hstore_text_   ? MarkerForm::hstore_text
                                    : MarkerForm::none;
  }
  /// False for an array or a map whose size rules out a marker.
  bool may_be_marker(std::size_t collection_bytes) const;

  /// Completes an event that has its cells and its codec. `key_row` appends the old or the new row as JSON, without the
  /// columns that are too large for a key, or nothing if the value has no such row.
  void finish(const JsonRecord& record, BinaryValue& value,
              const std::function<void(bool is_old, std::string&)>& key_row, Arena& arena, Event& event);

 private:
  JsonDecoder& json_;
  ChangeDescriber describer_;
  /// The marker of an hstore in mode `json`.
  std::string hstore_text_;
  JsonIndex row_index_;
};

}  // namespace detoast
