#include "processor/stage/loop/tally.h"

#include <fmt/core.h>

#include <utility>

namespace detoast {

Counts& Counts::operator+=(const Counts& other) {
  events += other.events;
  filled += other.filled;
  looked_up += other.looked_up;
  unresolved += other.unresolved;
  dead_letters += other.dead_letters;
  dropped += other.dropped;
  proven += other.proven;
  return *this;
}

void Tally::count(const Event& event) {
  Counts counts{.events = 1, .unresolved = event.topic.stray_markers};
  for (const Cell& cell : event.cells) {
    if (cell.fill == Fill::none) continue;
    counts.filled += cell.fill == Fill::exact ? 1 : 0;
    counts.looked_up += cell.fill == Fill::looked_up ? 1 : 0;
    counts.unresolved += cell.fill == Fill::unresolved ? 1 : 0;
  }
  for (const LookedUp::Value& value : event.looked_up.values) {
    const Cell& cell = event.cells[value.cell];
    counts.proven += cell.fill == Fill::exact && cell.bytes.data() == value.bytes.data() ? 1 : 0;
  }
  counts.filled -= counts.proven;
  counts.looked_up += counts.proven;
  *this += counts;
  // A tombstone has only its topic for a label, and belongs to the event before it.
  if (event.op == Op::remove && event.lsn == Lsn{} && event.table.name.empty()) return;
  auto table = uncommitted_tables_.find(event.table.label);
  if (table == uncommitted_tables_.end()) table = uncommitted_tables_.emplace(event.table.label, Counts{}).first;
  table->second += counts;
}

void Tally::seal() {
  sealed_ = *this;
  sealed_tables_ = std::exchange(uncommitted_tables_, {});
}

void Tally::commit() {
  committed_ = sealed_;
  for (const auto& [label, counts] : std::exchange(sealed_tables_, {}))
    tables_[tables_.size() < max_tables || tables_.contains(label) ? label : ""] += counts;
}

void Tally::roll_back() {
  static_cast<Counts&>(*this) = committed_;
  uncommitted_tables_.clear();
}

bool Tally::is_first_miss(const Event& event, const Cell& cell) {
  constexpr std::size_t max_warnings = 100;
  return missed_columns_.size() < max_warnings &&
         missed_columns_.insert(fmt::format("{}.{}", event.table.label, cell.name)).second;
}

std::string Counts::summary() const {
  std::string line =
      fmt::format("{} events, {} values filled, {} looked up, {} unresolved", events, filled, looked_up, unresolved);
  if (proven > 0) line += fmt::format(", {} of the lookups proven exact", proven);
  if (dead_letters > 0) line += fmt::format(", {} dead-lettered", dead_letters);
  if (dropped > 0) line += fmt::format(", {} duplicates dropped", dropped);
  return line;
}

}  // namespace detoast
