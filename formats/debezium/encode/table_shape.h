#pragma once

#include <vector>

#include "formats/debezium/encode/event_options.h"

namespace detoast {

/// What the options mean for the columns of one table. It goes by their names, so a schema that has lost its left-out
/// columns has the same shape in the others.
struct TableShape {
  struct Column {
    /// It is in no record's value.
    bool is_left_out = false;
    /// It is in the row's key or in the message key, which have it in the clear.
    bool is_key = false;
    /// Null for none.
    const ColumnMask* mask = nullptr;
  };

  /// The options must outlive this. Throws ErrorKind::usage for a strict mask that does not fit its column.
  TableShape(const TableSchema& table, const EventOptions& options);

  /// Masks a cell of the column with this index, which must have a mask.
  void mask(std::size_t index, const ColumnType& type, Cell& cell, Arena& arena) const;
  /// True if the change makes a delete and a create.
  bool changes_key(const Event& event) const;
  /// How many change events, without tombstones, go out for it.
  std::size_t count_records(const Event& event) const;
  bool skips(char operation) const { return options->skipped_operations.find(operation) != std::string::npos; }
  /// True for an update that the options leave out because it changes no column that goes out.
  bool is_skipped_as_unchanged(const Event& event) const;

  const EventOptions* options;
  std::vector<Column> columns;
  /// The indexes of its columns.
  std::vector<std::size_t> message_key;
  /// A column is masked or left out, though it is in a key.
  bool hides_key = false;
  bool is_row_key = true;
};

/// Debezium's letter for a change that keeps its key.
char letter_of(Op op);

}  // namespace detoast
