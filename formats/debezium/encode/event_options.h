#pragma once

#include <functional>
#include <string>

#include "formats/debezium/convert/converter.h"
#include "formats/debezium/draft/transforms.h"

namespace detoast {

/// The columns that one entry of an option or a setting names.
struct ColumnMatcher {
  /// For messages, such as "--mask-column email". Empty if it is no mistake for it to match no column.
  std::string origin;
  /// `table` is "schema.table".
  std::function<bool(const std::string& table, const std::string& column)> matches;
};

/// What of a table's columns goes out.
struct ColumnShaping {
  struct Mask {
    ColumnMatcher columns;
    ColumnMask mask;
    /// A column that it cannot mask is an error. Debezium sends such a column as it is.
    bool is_strict = false;
  };

  /// True if the column is left out or masked. With `by_name`, it is not enough that an include list lacks it.
  bool hides(const std::string& table, const std::string& column, bool by_name = false) const;
  /// False for a column that is left out and in no message key, which a snapshot need not ask for.
  bool is_read(const std::string& table, const std::string& column) const;

  std::vector<ColumnMatcher> excluded;
  /// The first that matches counts.
  std::vector<Mask> masks;
  /// In the key's order.
  std::vector<ColumnMatcher> message_key;
  /// Further columns that the source should have.
  std::vector<ColumnMatcher> expected;
  /// Changes whenever `excluded` or `masks` do. It may hold a salt.
  std::string description;
};

/// How events become records.
struct EventOptions {
  /// A table's topic before the transforms.
  std::string topic_of(const TableName& table) const;
  /// The same options with JSON that has no schemas, in which every value and every row can be written.
  EventOptions as_plain_json() const;

  /// That of the source. It outlives every encoder.
  const DebeziumMapping* mapping = nullptr;
  /// Starts each topic, and is the events' `source.name`.
  std::string topic_prefix;
  Markers markers;
  ValueModes modes;
  ConverterOptions key, value;
  ConverterOptions header{ConverterOptions::Format::header};
  ColumnShaping columns;
  std::vector<DraftTransform> transforms;
  bool has_outbox_router = false;
  /// That has no predicate.
  bool routes_every_table = false;
  /// An outbox's rows go out as those of any table, with no transform.
  bool keeps_outbox_rows = false;
  NameMode schema_names = NameMode::none;
  NameMode field_names = NameMode::none;
  std::string topic_delimiter = ".";
  std::string heartbeat_topic;
  std::string transaction_topic;
  /// Debezium's letters.
  std::string skipped_operations;
  bool skips_unchanged_rows = false;
  bool has_tombstones = true;
  /// For the `__debezium.context` headers; empty for none.
  std::string run_id;
  /// Where a connector's records and our own differ, they are the connector's.
  bool follows_connector = false;
  /// A text that is not UTF-8 is written as well as it can be, and not refused.
  bool mends_texts = false;
};

}  // namespace detoast
