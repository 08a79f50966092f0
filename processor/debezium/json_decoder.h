#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "processor/arena.h"
#include "processor/column_rules.h"
#include "processor/debezium/change_facts.h"
#include "processor/debezium/connect_schemas.h"
#include "processor/debezium/markers.h"
#include "processor/event.h"
#include "processor/json/json_index.h"

namespace detoast {

/// A record of a Debezium topic whose key and value are JSON, already indexed.
struct JsonRecord : RecordContext {
  /// False if the input has no place for a key.
  bool has_key_field = true;
  JsonValue key;
  /// The key's bytes, if it is not JSON.
  std::string_view opaque_key;
  JsonValue value;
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
/// The schema that JsonConverter has put beside a payload, if it has.
JsonValue schema_around(JsonValue value);

/// Decodes Debezium's JSON: envelopes and flattened rows, each with or without schemas.
class JsonDecoder {
 public:
  explicit JsonDecoder(DecoderOptions options) : options_(std::move(options)) {}

  /// Fills in a cleared event, whose views point into the record's bytes and the arena. Each withheld cell's `marker`
  /// is the part of the value to replace. Throws ErrorKind::usage if the row's key cannot be found.
  void decode(const JsonRecord& record, Arena& arena, Event& event);

  /// The last step of decode(). `row` is where the key's columns are if the record has no key.
  void decode_key(const JsonRecord& record, JsonValue row, bool flattened, Arena& arena, Event& event);

  const Markers& markers() const { return options_.markers; }
  const std::vector<std::string>& unchanged_when_null(std::string_view label) {
    return rules_for(label).null_is_unchanged;
  }

 private:
  /// The user's rules for one table.
  struct TableRules {
    std::vector<std::string> key;
    std::vector<std::string> null_is_unchanged;
  };

  void decode_cells(JsonValue row, const ConnectSchemas::Fields* fields, bool flattened, Arena& arena, Event& event);
  const TableRules& rules_for(std::string_view label);

  DecoderOptions options_;
  ConnectSchemas schemas_;
  StringMap<TableRules> rules_;
  ChangeDescriber describer_;
  std::string scratch_;
  std::vector<JsonValue> key_parts_;
};

}  // namespace detoast
