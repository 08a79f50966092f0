#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "sql/selection.h"

namespace detoast::sql {

enum class GuardState : std::uint8_t {
  ok,
  none,  ///< The column cannot hold a marker, so there is no guard for it.
  missing,
  disabled,
  outdated,
  other_marker,
};

std::string_view to_string(GuardState state);

struct ColumnStatus {
  std::string table;
  /// For a guard that no column needs: the column that it is for, if that is known.
  std::string column;
  std::string type;
  GuardState state;
};

/// Compares the guards that a sink has with those that it should have.
class GuardPlan {
 public:
  GuardPlan(Dialect& sink, const SelectedTables& selected, const Markers& markers);

  const std::vector<ColumnStatus>& status() const { return status_; }
  /// What brings the guards up to date; empty if they are.
  const std::vector<GuardChange>& changes() const { return changes_; }
  /// Makes every guard, whether or not it is there, and drops those that are in the way or not needed.
  const Statements& statements() const { return statements_; }

 private:
  void add(Dialect& sink, const Table& table, const Markers& markers);

  std::vector<ColumnStatus> status_;
  std::vector<GuardChange> changes_;
  Statements statements_;
};

/// What takes every guard off these tables.
std::vector<GuardChange> plan_removal(Dialect& sink, const std::vector<Relation>& tables);

}  // namespace detoast::sql
