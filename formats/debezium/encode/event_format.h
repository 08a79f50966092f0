#pragma once

#include <span>
#include <string>

#include "processor/model/table_schema.h"

namespace detoast {

/// A cell for each column of a table.
using RowValues = std::span<const Cell>;

/// One of Debezium's change events.
struct Envelope {
  const Event& event;
  /// Debezium's letter.
  char op;
  /// Null where the event has no such row.
  const RowValues* before;
  const RowValues* after;
  std::int64_t now_ns;
};

/// How keys and envelopes turn into bytes. Both replace `out`, and throw ErrorKind::input for a value that the format
/// cannot hold.
class EventFormat {
 public:
  virtual ~EventFormat() = default;

  virtual void write_key(std::string& out, const TableSchema& table, RowValues row) = 0;
  virtual void write_envelope(std::string& out, const Envelope& envelope) = 0;
};

}  // namespace detoast
