#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "processor/arena.h"
#include "processor/column_rules.h"
#include "processor/debezium/connect_schemas.h"
#include "processor/debezium/markers.h"
#include "processor/event.h"
#include "processor/json/json_index.h"

namespace detoast {

/// A record of a Debezium topic whose value is JSON, already indexed.
struct JsonRecord {
  std::string_view topic;
  std::int32_t partition = 0;
  /// When it was produced; zero if unknown.
  std::int64_t timestamp_ms = 0;

  /// False if the input has no place for a key.
  bool has_key_field = true;
  JsonValue key;
  /// The key's bytes, if it is not JSON.
  std::string_view opaque_key;
  JsonValue value;

  /// What the headers say; `possibly` if the input has no place for them.
  KeyChange key_change = KeyChange::possibly;
  /// The value of an incoming detoast.looked-up header.
  std::string_view looked_up_columns;

  /// Takes note of one of the record's headers.
  void see_header(std::string_view name, std::string_view text);
};

struct DecoderOptions {
  Markers markers;
  /// The key columns, for records that come without a key.
  ColumnRules keys;
  /// Columns that never go back to NULL, so that their nulls count as markers.
  ColumnRules null_is_unchanged;
};

/// True for a change event's envelope, with or without a schema around it.
bool is_envelope(JsonValue value);

/// Decodes Debezium's JSON: envelopes and flattened rows, each with or without schemas.
class JsonDecoder {
 public:
  explicit JsonDecoder(DecoderOptions options) : options_(std::move(options)) {}

  /// Fills in a cleared event, whose views point into the record's bytes and the arena. Each withheld cell's `marker`
  /// is the part of the value to replace. Throws ErrorKind::usage if the row's key cannot be found.
  void decode(const JsonRecord& record, Arena& arena, Event& event);

  const Markers& markers() const { return options_.markers; }

 private:
  /// The user's rules for one table.
  struct TableRules {
    std::vector<std::string> key;
    std::vector<std::string> null_is_unchanged;
  };

  JsonValue decode_envelope(JsonValue envelope, Arena& arena, Event& event);
  void decode_flattened(const JsonRecord& record, JsonValue row, Arena& arena, Event& event);
  void name_flattened_table(std::string_view topic, JsonValue row, Arena& arena, Event& event);
  void decode_cells(JsonValue row, const ConnectSchemas::Fields* fields, bool flattened, Arena& arena, Event& event);
  void decode_key(const JsonRecord& record, JsonValue row, bool flattened, Arena& arena, Event& event);
  const TableRules& rules_for(std::string_view label);

  DecoderOptions options_;
  ConnectSchemas schemas_;
  StringMap<TableRules> rules_;
  /// Without topics, a flattened delete that is only a null belongs to the table of the row before it.
  std::string last_flattened_table_;
  std::string scratch_;
  std::vector<JsonValue> key_parts_;
};

}  // namespace detoast
