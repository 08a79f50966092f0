#pragma once

#include <vector>

#include "connectors/kafka/relay/input_record.h"
#include "connectors/kit/tables/sink_table.h"
#include "formats/debezium/decode/protobuf_layout.h"

namespace detoast::kafka {

/// Protobuf writes a NULL as it does zero or an empty value, unless the field is marked as optional. This tells which a
/// table's cell is.
class ProtobufNulls {
 public:
  /// `sink` is null if the table has yet to be created.
  ProtobufNulls(const ProtobufLayout& layout, const TableSchema& schema, const TableDescription* sink);

  /// Makes the cell NULL or present. Returns false if it can be either.
  bool settle(std::size_t column, const InputRecord& record, Cell& cell) const;

 private:
  struct Column {
    /// The bytes of its zero or empty value; absent if that differs from a NULL.
    std::optional<std::string> blank;
    bool can_be_null;
  };

  std::vector<Column> columns_;
};

}  // namespace detoast::kafka
