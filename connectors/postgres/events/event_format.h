#pragma once

#include <span>
#include <string>

#include "connectors/postgres/capture/pgoutput.h"
#include "connectors/postgres/capture/table_layout.h"

namespace detoast::postgres {

/// A value for each column of a layout.
using RowValues = std::span<const pgoutput::TupleValue>;

/// One of Debezium's change events.
struct Envelope {
  const RowChange& change;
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

  virtual void write_key(std::string& out, const TableLayout& layout, RowValues row) = 0;
  virtual void write_envelope(std::string& out, const Envelope& envelope) = 0;
};

}  // namespace detoast::postgres
