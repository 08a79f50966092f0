#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/debezium/decode/change_facts.h"
#include "formats/debezium/decode/connect_schemas.h"
#include "formats/debezium/decode/table_rules.h"
#include "formats/json/json_index.h"
#include "processor/base/arena.h"
#include "processor/model/event.h"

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

/// Decodes Debezium's JSON: envelopes, flattened rows and CloudEvents, each with or without schemas.
class JsonDecoder {
 public:
  explicit JsonDecoder(DecoderOptions options) : options_(std::move(options)) {}
  JsonDecoder(const JsonDecoder&) = delete;
  JsonDecoder& operator=(const JsonDecoder&) = delete;

  /// Fills in a cleared event, whose views point into the record's bytes and the arena. Each withheld cell's `marker`
  /// is the part of the value to replace. Throws ErrorKind::usage if the row's key cannot be found, or if the event is
  /// of a connector that has no rules here.
  void decode(const JsonRecord& record, Arena& arena, Event& event);

  /// Gives the event the record's own key, if it has one.
  void take_message_key(const JsonRecord& record, Arena& arena, Event& event);

  const Markers& markers() const { return options_.markers; }
  bool has_key_rules() const { return !options_.keys.empty(); }

  // The steps that the values of other formats share.

  /// Adds what the headers of a flattened row say, and the fields that only the connector's settings explain. `field`
  /// gives the text of the row's field of a name.
  void add_named_facts(const RecordContext& record, ChangeFacts& facts,
                       const std::function<std::string_view(std::string_view)>& field) const;
  /// The last step, once the event has its cells. `row` is where the columns of --key are. `has_masks` says that the
  /// schema shows a mask on some cell.
  void finish(const JsonRecord& record, JsonValue row, bool has_masks, Arena& arena, Event& event);
  void count_stray_markers(std::string_view bytes, Event& event) const;

 private:
  void describe_cloud_event(const JsonRecord& record, JsonValue cloud_event, JsonValue data, Arena& arena,
                            Event& event);
  bool decode_cells(JsonValue row, const ConnectSchemas::Fields* fields, bool flattened, Arena& arena, Event& event);
  void decode_old_cells(JsonValue row, Arena& arena, Event& event) const;
  void name_changed_keys(std::string_view header, JsonValue own, Arena& arena, Event& event);
  static bool needs_key(const Event& event);
  void find_table_in_key(JsonValue key, JsonValue row, Arena& arena, Event& event) const;
  void take_key(const JsonRecord& record, JsonValue key, Arena& arena, Event& event);
  void take_key_columns(const ColumnRules::Columns& columns, JsonValue row, Arena& arena, Event& event);
  void join_key_parts(Arena& arena, Event& event);

  DecoderOptions options_;
  ConnectSchemas schemas_;
  TableRulesCache rules_{options_};
  ChangeDescriber describer_;
  JsonIndex header_index_;
  std::string scratch_;
  std::vector<JsonValue> key_parts_;
};

}  // namespace detoast
