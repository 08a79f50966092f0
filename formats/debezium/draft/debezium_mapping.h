#pragma once

#include <string>
#include <string_view>

#include "formats/debezium/config/column_mask.h"
#include "formats/debezium/draft/column_decoder.h"
#include "formats/debezium/draft/draft.h"
#include "formats/debezium/value_modes.h"
#include "processor/model/table_schema.h"

namespace detoast {

/// What is particular to Debezium's connector for one kind of database: how it shows each type, and its `source`
/// block. It is given only the columns and the cells of that database.
class DebeziumMapping {
 public:
  virtual ~DebeziumMapping() = default;

  virtual ConnectSchema schema_of(const ColumnType& type, const ValueModes& modes) const = 0;
  /// Appends a cell's bytes as JSON. Under `modes.has_schemas`, a value that does not fit throws ErrorKind::input.
  virtual void append_json(std::string& out, const ColumnType& type, std::string_view bytes,
                           const ValueModes& modes) const = 0;
  /// True if a cell's bytes are its JSON already.
  virtual bool is_json_already(const ColumnType& type) const = 0;
  /// For an array. It may err towards true.
  virtual bool may_have_null_element(std::string_view bytes) const = 0;
  /// The marker that fits the type's schema; MarkerForm::none if none does.
  virtual MarkerForm marker_form(const ColumnType& type, const ValueModes& modes) const = 0;

  /// The default in the column's schema, as JSON; empty for none.
  virtual std::string default_json(const ColumnSchema& column, const ValueModes& modes) const = 0;
  /// What stands in the `before` of a delete for a NOT NULL column that the log does not have.
  virtual std::string filler_json(const ColumnSchema& column, const ValueModes& modes) const = 0;

  /// True if events lack a column of this type, because Debezium has no mapping for it.
  virtual bool is_left_out(const ColumnType& type, UnknownTypes unknown) const = 0;
  /// False for the types on which the mask has no effect.
  virtual bool can_mask(const ColumnType& type, const ColumnMask& mask) const = 0;
  /// A cell's bytes as the mask leaves them. They lie in `bytes` or in `arena`.
  virtual std::string_view masked(const ColumnType& type, std::string_view bytes, const ColumnMask& mask,
                                  const ValueModes& modes, Arena& arena) const = 0;

  /// For a topic's events: what undoes append_json(), and what reads the cells that it makes.
  virtual std::unique_ptr<ColumnDecoder> decoder_for(const ColumnHints& hints) const = 0;
  virtual const ValueReader& values() const = 0;

  /// As `source.connector` has it.
  virtual std::string connector_name() const = 0;
  /// `server_name` is the topic prefix.
  virtual Part source_block(const TableName& table, const std::string& server_name) const = 0;
  /// The `id` of an event's transaction.
  virtual Fact transaction_id() const = 0;
};

/// A field that is null without a `fact`.
Part optional_fact(ConnectSchema::Kind kind, const char* name, Fact fact = nullptr);
/// The fields that every connector's `source` block starts with, and then its `own`.
Part source_block_of(const std::string& connector, const std::string& server_name, std::string_view database,
                     Fact sequence, std::vector<Part> own);

}  // namespace detoast
