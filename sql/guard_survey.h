#pragma once

#include <memory>
#include <vector>

#include "sql/guard_plan.h"
#include "sql/warnings.h"

namespace detoast::sql {

/// A sink's guards as they are and as they should be. `guard status` and `check` both give its verdict.
struct GuardSurvey {
  GuardSurvey(std::unique_ptr<Dialect> connected, const Selection& selection);

  /// The columns whose marker takes a sink connector down.
  std::size_t refusing_columns() const;
  bool is_ok() const { return plan.changes().empty() && refusing_columns() == 0; }
  /// Null if the column has none.
  const Warning* warning_of(const ColumnStatus& column) const;

  std::unique_ptr<Dialect> sink;
  SelectedTables selected;
  GuardPlan plan;
  std::vector<Warning> warnings;
};

}  // namespace detoast::sql
