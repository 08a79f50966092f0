#pragma once

// What guards cannot protect and audits cannot see, each with its remedy.

#include <string>
#include <vector>

#include "sql/selection.h"

namespace detoast::sql {

struct Warning {
  /// Empty if it holds for all tables, or all columns.
  std::string table;
  std::string column;
  std::string problem;
  std::string remedy;
  /// The database refuses the marker before any guard runs, which takes a sink connector down.
  bool stops_sink = false;

  /// As one line.
  std::string text() const;
};

std::vector<Warning> guard_warnings(const Dialect& sink, const SelectedTables& selected, const Markers& markers);
std::vector<Warning> audit_warnings(const SelectedTables& selected);

}  // namespace detoast::sql
