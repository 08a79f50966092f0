#pragma once

#include <memory>
#include <string>
#include <vector>

#include "formats/debezium/config/debezium_config.h"
#include "formats/debezium/markers.h"
#include "processor/base/string_map.h"
#include "processor/model/column_rules.h"
#include "processor/model/event.h"

namespace detoast {

struct DecoderOptions {
  Markers markers;
  /// The key columns. A rule that names a table overrides the message key; the others are for records without one.
  ColumnRules keys;
  /// Columns that never go back to NULL, so that their nulls count as markers.
  ColumnRules null_is_unchanged;
  /// Null if the user has not given it.
  std::shared_ptr<const DebeziumConfig> connector;
};

/// What the options, the connector and the schemas mean for one table's events, whatever their format.
class TableRules {
 public:
  TableRules(const DecoderOptions& options, const Event& event);

  /// Empty unless the user has named this table's key.
  const ColumnRules::Columns& declared_key() const { return declared_key_; }

  /// Finds the markers that are nulls or that a mask has changed, and judges the key by the connector's settings.
  /// Call it once the event has its cells and its key. A null cell must have the bytes of its null as its `marker`.
  void apply(Event& event);

 private:
  /// A marker as a mask leaves it.
  struct MaskedMarker {
    std::string text;
    MarkerForm form;
    bool is_hash;
  };
  struct Column {
    std::string name;
    /// As the schema gave it.
    std::uint32_t truncated_to = 0;
    bool null_is_marker = false;
    /// The flattening has added it.
    bool is_added = false;
    bool has_mask = false;
    std::vector<MaskedMarker> markers;
  };

  void plan_columns(const Event& event);
  void add_markers(Column& column, const ColumnMask& mask) const;
  static void find_masked_marker(const Column& column, Event& event, std::size_t index);

  const DecoderOptions& options_;
  /// As "schema.table"; empty if the events do not say.
  std::string table_;
  /// It comes from the events themselves, and not from their topic's name.
  bool is_name_exact_ = false;
  ColumnRules::Columns declared_key_;
  ColumnRules::Columns null_is_unchanged_;
  /// Why the connector's settings speak against the message key; empty if they do not.
  std::string key_problem_;
  /// Those of the last event.
  std::vector<Column> columns_;
};

/// The rules of each table, made when it is first seen.
class TableRulesCache {
 public:
  explicit TableRulesCache(const DecoderOptions& options) : options_(options) {}

  /// True if the options have nothing to say, so that only a schema's masks can matter.
  bool is_plain() const { return options_.keys.empty() && options_.null_is_unchanged.empty() && !options_.connector; }
  TableRules& of(const Event& event);

 private:
  const DecoderOptions& options_;
  StringMap<TableRules> rules_;
  std::string key_;
};

}  // namespace detoast
