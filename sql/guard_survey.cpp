#include "sql/guard_survey.h"

#include <algorithm>

namespace detoast::sql {

GuardSurvey::GuardSurvey(std::unique_ptr<Dialect> connected, const Selection& selection)
    : sink(std::move(connected)),
      selected(select_tables(*sink, selection)),
      plan(*sink, selected, selection.markers),
      warnings(guard_warnings(*sink, selected, selection.markers)) {}

std::size_t GuardSurvey::refusing_columns() const {
  return static_cast<std::size_t>(std::ranges::count_if(warnings, &Warning::stops_sink));
}

const Warning* GuardSurvey::warning_of(const ColumnStatus& column) const {
  const auto found = std::ranges::find_if(warnings, [&](const Warning& warning) {
    return warning.table == column.table && warning.column == column.column;
  });
  return found == warnings.end() ? nullptr : &*found;
}

}  // namespace detoast::sql
