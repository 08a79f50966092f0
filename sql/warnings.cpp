#include "sql/warnings.h"

#include <fmt/core.h>

namespace detoast::sql {
namespace {

/// It is valid JSON, shorter than the default, and a word to every type that takes one.
constexpr std::string_view digits = "73019462850194736281";

std::string use_digits() {
  return fmt::format("Set unavailable.value.placeholder={0} on the Debezium connector, and give detoast --marker {0}",
                     digits);
}

Warning weakness_warning(const Table& table, const Column& column, const Markers& markers) {
  const auto warning = [&](const std::string& problem, const std::string& remedy) {
    const bool stops_sink = column.guard_limit != GuardLimit::checked && column.guard_limit != GuardLimit::no_marker;
    return Warning{table.label(), column.name, problem, remedy, stops_sink};
  };
  switch (column.guard_limit) {
    case GuardLimit::not_json:
      return warning("the bare marker is not JSON, so an upsert fails before any guard runs", use_digits());
    case GuardLimit::too_short: {
      const std::string widen = fmt::format("Widen the column to {} characters", markers.text().size());
      return warning(fmt::format("the marker does not fit {}, so a write fails before any guard runs, or stores a part "
                                 "of the marker",
                                 column.type),
                     column.max_length >= digits.size()
                         ? use_digits()
                         : fmt::format("{}; or to {}, with unavailable.value.placeholder={} on the Debezium connector",
                                       widen, digits.size(), digits));
    }
    case GuardLimit::refused:
      return warning(fmt::format("its type {} or a CHECK constraint refuses the marker, so a write fails before any "
                                 "guard runs",
                                 column.type),
                     "Change that so that it takes the marker, or put detoast relay before the sink");
    case GuardLimit::checked:
      return warning("a CHECK constraint sees the marker in an upsert before any guard runs, and may refuse it",
                     "Make sure that the constraint allows the marker");
    default:
      return warning(fmt::format("Debezium has no marker for {}: it sends NULL for an unchanged value, which neither a "
                                 "guard nor audit can tell from a real one",
                                 column.type),
                     "Use REPLICA IDENTITY FULL at the source (on Postgres 18, only without generated columns), "
                     "detoast capture, or detoast relay --null-is-unchanged");
  }
}

std::vector<Warning> keyless_warnings(const SelectedTables& selected, std::string_view consequence) {
  std::vector<Warning> warnings;
  warnings.reserve(selected.keyless.size());
  for (const Relation& table : selected.keyless) {
    warnings.push_back({table.label(), "", fmt::format("it has no key, so it is {}", consequence),
                        "Give it a primary key, or a unique index on NOT NULL columns"});
  }
  return warnings;
}

}  // namespace

std::string Warning::text() const {
  const std::string place = table + (column.empty() ? "" : "." + column);
  return fmt::format("{}{}{}. {}", place, place.empty() ? "" : ": ", problem, remedy);
}

std::vector<Warning> guard_warnings(const Dialect& sink, const SelectedTables& selected, const Markers& markers) {
  std::vector<Warning> warnings = keyless_warnings(selected, "not guarded");
  for (const Table& table : selected.tables) {
    for (const Column& column : table.columns) {
      if (column.guard_limit != GuardLimit::none) warnings.push_back(weakness_warning(table, column, markers));
    }
  }
  warnings.push_back({.problem = "a key change arrives as a new row, with no old value for a guard to keep",
                      .remedy = "Run detoast audit --repair afterwards, or put detoast relay before the sink"});
  warnings.push_back({.problem = "a sink that keeps only the last record of a key in each batch makes a guard keep an "
                                 "outdated value, unseen",
                      .remedy = "Leave that off: use.reduction.buffer=false in Debezium's JDBC sink"});
  for (const std::string& limit : sink.own_limits()) {
    warnings.push_back({.problem = limit, .remedy = "Have the sink update or upsert"});
  }
  return warnings;
}

std::vector<Warning> audit_warnings(const SelectedTables& selected) {
  std::vector<Warning> warnings = keyless_warnings(selected, "not audited");
  for (const Table& table : selected.tables) {
    for (const Column& column : table.columns) {
      if (column.guard_limit == GuardLimit::no_marker) warnings.push_back(weakness_warning(table, column, Markers()));
    }
  }
  return warnings;
}

}  // namespace detoast::sql
