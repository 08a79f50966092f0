#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "formats/connect/connect_schema.h"
#include "formats/debezium/value_modes.h"
#include "processor/model/table_schema.h"

namespace detoast {

/// Writes the `source` block of one table's events.
class SourceBlock {
 public:
  virtual ~SourceBlock() = default;

  virtual void append_json(std::string& out, const Event& event) const = 0;
  virtual void append_avro(std::string& out, const Event& event) const = 0;
};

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

  virtual ConnectSchema source_schema() const = 0;
  /// `server_name` is the topic prefix. The table outlives the block.
  virtual std::unique_ptr<SourceBlock> source_block(const TableIdentity& table,
                                                    const std::string& server_name) const = 0;
};

/// Debezium's `source.snapshot`.
std::string_view snapshot_text(SnapshotPlace place);

}  // namespace detoast
