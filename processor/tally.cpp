#include "processor/tally.h"

#include <fmt/core.h>

namespace detoast {

void Tally::count(const Event& event) {
  ++events;
  for (const Cell& cell : event.cells) {
    filled += cell.fill == Fill::exact ? 1 : 0;
    looked_up += cell.fill == Fill::looked_up ? 1 : 0;
    unresolved += cell.fill == Fill::unresolved ? 1 : 0;
  }
}

bool Tally::is_first_miss(const Event& event, const Cell& cell) {
  constexpr std::size_t max_warnings = 100;
  return missed_columns_.size() < max_warnings &&
         missed_columns_.insert(fmt::format("{}.{}", event.table.label, cell.name)).second;
}

std::string Tally::summary() const {
  std::string line =
      fmt::format("{} events, {} values filled, {} looked up, {} unresolved", events, filled, looked_up, unresolved);
  if (dead_letters > 0) line += fmt::format(", {} dead-lettered", dead_letters);
  if (dropped > 0) line += fmt::format(", {} duplicates dropped", dropped);
  return line;
}

}  // namespace detoast
