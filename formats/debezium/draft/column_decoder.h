#pragma once

#include <string_view>

#include "formats/connect/connect_schema.h"
#include "processor/model/table_schema.h"

namespace detoast {

struct DebeziumConfig;

/// What is known of a column of a topic. Each may be null, but not all of the first three.
struct ColumnHints {
  const ConnectSchema* schema = nullptr;
  /// As the source's catalog has it today.
  const ColumnType* source = nullptr;
  /// That of the column which the values go to.
  const ColumnType* sink = nullptr;
  const DebeziumConfig* connector = nullptr;
};

/// Turns the JSON of one column of a topic back into what the source's own log has.
class ColumnDecoder {
 public:
  virtual ~ColumnDecoder() = default;

  /// `json` is valid, and not null. The cell's bytes lie in it or in `arena`. Throws ErrorKind::input, with a cause
  /// that follows "the value", if it is no value of the type or can be read in two ways.
  virtual std::string_view decode(std::string_view json, Arena& arena) = 0;

  ColumnType type;
  /// As ColumnSchema's.
  bool is_type_vague = false;
};

}  // namespace detoast
