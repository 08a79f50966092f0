#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "sql/dialect/dialect.h"

namespace detoast::sql {

class RepairSource;

/// How many cells there are of some kind, and the keys of the first few.
struct Cells {
  std::int64_t count = 0;
  std::vector<Key> samples;
};

struct ColumnDamage {
  std::string column;
  /// Those that held a marker when they were first read.
  Cells damaged;
  /// How many still do.
  std::int64_t left = 0;
  /// How many the source had a row for.
  std::int64_t repairable = 0;
  Cells not_in_source;
  /// Those whose value the sink's type or constraints do not take.
  Cells refused;
};

struct TableDamage {
  std::string table;
  std::vector<std::string> key_columns;
  std::int64_t rows = 0;
  /// Every column that was read.
  std::vector<ColumnDamage> columns;
};

struct AuditOptions {
  std::size_t samples = 0;
  /// Where to repair from; null to only count.
  RepairSource* source = nullptr;
  /// Ask the source, but write nothing.
  bool dry_run = false;
  /// Told how many more rows have been read.
  std::function<void(std::int64_t)> on_progress;
  const StopFlag& stop;
};

/// Counts, and repairs if asked to. Its memory and its transactions do not grow with the table.
TableDamage audit(Dialect& sink, Table table, const AuditOptions& options);

}  // namespace detoast::sql
