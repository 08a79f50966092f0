#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "sql/dialect/dialect.h"

namespace detoast::sql {

/// Walks a table in the order of its key, in ranges that take a short query each. Only counts and keys come back.
class Chunks {
 public:
  /// The table's columns must all be able to hold a marker. No range has more than `max_rows`.
  Chunks(Dialect& sink, const Table& table, std::int64_t max_rows) : sink_(sink), table_(table), max_rows_(max_rows) {}

  /// Moves on to the next range, and returns false if there is none.
  bool next();
  std::int64_t rows() const { return rows_; }
  /// How many markers each column has in the range now.
  std::vector<std::int64_t> count_markers();
  /// The first keys in the range whose cell in this column holds a marker.
  std::vector<Key> damaged_keys(const Column& column, std::int64_t limit);

 private:
  std::string select_keys(const std::string& condition, std::int64_t limit, std::int64_t offset) const;

  Dialect& sink_;
  const Table& table_;
  std::int64_t max_rows_;
  /// It follows how long the counting takes.
  std::int64_t next_rows_ = 1000;
  std::int64_t rows_ = 0;
  /// The last key of the range; absent before the first range, and for the last, which has no end.
  std::optional<Key> last_;
  /// As SQL; empty before the first.
  std::string range_;
};

}  // namespace detoast::sql
