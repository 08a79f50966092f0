#include "sql/guard_plan.h"

#include <algorithm>
#include <array>

#include "processor/base/joined.h"

namespace detoast::sql {
namespace {

bool has_name(const std::vector<Guard>& guards, const Guard& named) {
  return std::ranges::any_of(guards, [&](const Guard& guard) { return guard.name.text() == named.name.text(); });
}

/// A guard whose columns are not known may be for any.
bool may_cover(const Guard& guard, const std::string& column) {
  return guard.columns.empty() || std::ranges::count(guard.columns, column) > 0;
}

GuardState state_without_match(const std::vector<Guard>& installed, const Guard& wanted) {
  const auto other =
      std::ranges::find_if(installed, [&](const Guard& guard) { return may_cover(guard, wanted.columns[0]); });
  if (other == installed.end()) return GuardState::missing;
  return other->name.marker_hash == wanted.name.marker_hash ? GuardState::outdated : GuardState::other_marker;
}

}  // namespace

std::string_view to_string(GuardState state) {
  constexpr std::array<std::string_view, 6> names{"ok", "none", "missing", "disabled", "outdated", "other marker"};
  return names[static_cast<std::size_t>(state)];
}

GuardPlan::GuardPlan(Dialect& sink, const SelectedTables& selected, const Markers& markers) {
  for (const Table& table : selected.tables) add(sink, table, markers);
}

void GuardPlan::add(Dialect& sink, const Table& table, const Markers& markers) {
  GuardChange change{.table = table};
  std::ranges::copy_if(table.columns, std::back_inserter(change.columns), &Column::can_hold_marker);
  const std::vector<Guard> wanted = sink.design_guards(table, change.columns, markers);
  const std::vector<Guard> installed = sink.installed_guards(table);

  std::vector<Guard> unmatched = installed;
  std::vector<GuardState> states;
  for (const Guard& guard : wanted) {
    // Its name is that of the table when it was made.
    const auto same = std::ranges::find(unmatched, guard.definition, &Guard::definition);
    states.push_back(same == unmatched.end() ? state_without_match(installed, guard)
                     : same->is_enabled      ? GuardState::ok
                                             : GuardState::disabled);
    if (states.back() == GuardState::ok) {
      unmatched.erase(same);
    } else {
      change.added.push_back(guard);
    }
    statements_.insert(statements_.end(), guard.create.begin(), guard.create.end());
  }
  for (const Guard& guard : installed) {
    if (!has_name(wanted, guard)) statements_.insert(statements_.end(), guard.drop.begin(), guard.drop.end());
  }

  for (const Column& column : table.columns) {
    const auto guard = std::ranges::find_if(wanted, [&](const Guard& one) { return may_cover(one, column.name); });
    const GuardState state =
        guard == wanted.end() ? GuardState::none : states[static_cast<std::size_t>(guard - wanted.begin())];
    status_.push_back({table.label(), column.name, column.type, state});
  }
  for (const Guard& guard : unmatched) {
    if (!has_name(change.added, guard)) change.dropped.push_back(guard);
    if (std::ranges::none_of(change.added, [&](const Guard& added) { return may_cover(guard, added.columns[0]); })) {
      status_.push_back({table.label(), joined(guard.columns, ","), "", GuardState::outdated});
    }
  }
  if (!change.added.empty() || !change.dropped.empty()) changes_.push_back(std::move(change));
}

std::vector<GuardChange> plan_removal(Dialect& sink, const std::vector<Relation>& tables) {
  std::vector<GuardChange> changes;
  for (const Relation& table : tables) {
    GuardChange change{.table = table, .dropped = sink.installed_guards(table)};
    if (!change.dropped.empty()) changes.push_back(std::move(change));
  }
  return changes;
}

}  // namespace detoast::sql
