#pragma once

#include "formats/debezium/convert/converter.h"

namespace detoast {

/// Appends a column's value, null or marker as JSON. A cell in Encoding::json_any is JSON already. A value that does
/// not fit its schema throws an error that names the column.
void append_column_json(std::string& out, const TableSchema& table, std::size_t column, const Cell& cell,
                        const ValueWriting& values);

/// Reads a slot's value for each event. There is one mapping of values, to JSON. Only those that are frequent or can
/// be long go around it.
class SlotValues {
 public:
  /// How a binary format can have a value without JSON.
  enum class Shortcut : std::uint8_t { none, integer, text, bytes };

  SlotValues(Slot slot, const TableSchema* table, const ValueWriting& values);

  void append_json(std::string& out, const Occasion& occasion) const;
  /// The value as a number, as the bytes of a string or of bytes, or else as JSON. A view lives until the next call.
  FactValue plain_value(const Occasion& occasion) const;
  /// For a value that a format has refused.
  [[noreturn]] void refuse(const Occasion& occasion, std::string_view format) const;

 private:
  Slot slot_;
  const ValueWriting* values_;
  Shortcut shortcut_ = Shortcut::none;
};

}  // namespace detoast
