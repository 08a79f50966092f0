#pragma once

// A Debezium topic does not show that a column was rewritten, or that its message key is not the row's. The source's
// catalog does, though not where in the topic that happened.

#include <optional>
#include <span>
#include <string>

#include "processor/model/batch.h"
#include "processor/model/column_set.h"

namespace detoast {

/// A table as the catalog had it at one moment.
class TableReading {
 public:
  virtual ~TableReading() = default;

  /// The columns whose values may have changed with no event, since the reading that had this fingerprint.
  virtual ColumnSet changed_since(std::string_view earlier_fingerprint) const = 0;
  /// The same where there is no such reading: since a transaction began or, without one, since the table was made.
  /// `event` has the columns that the table had then.
  virtual ColumnSet changed_since(std::optional<std::uint32_t> xid, const Event& event) const = 0;

  /// As "schema.table".
  std::string label;
  std::string fingerprint;
  /// Every change that it shows committed before this place in the log, and before this time.
  Lsn lsn{};
  std::int64_t time_us = 0;
};

class Catalog {
 public:
  virtual ~Catalog() = default;

  /// Gives each Debezium event its table's names, a reading and a verdict on its key. The reading of an event that
  /// needs stored values shows every schema change that came before the event. It can be called again after an error.
  virtual void check(std::span<Item> items) = 0;
};

}  // namespace detoast
