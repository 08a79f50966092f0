#pragma once

#include <string_view>
#include <vector>

#include "processor/model/event.h"

namespace detoast {

inline bool is_filled(const Cell& cell) { return cell.presence == Presence::withheld && cell.has_value(); }

/// For a format in which a value can be replaced by itself: appends the pieces of the event's `record`, with each
/// filled value in its marker's place. `lead_of` gives what must stand before the value of the cell with an index.
template <class LeadOf>
void splice_in_place(std::string_view record, const Event& event, std::vector<std::string_view>& pieces,
                     const LeadOf& lead_of) {
  const char* copied = record.data();
  for (std::size_t i = 0; i < event.cells.size(); ++i) {
    const Cell& cell = event.cells[i];
    if (!is_filled(cell)) continue;
    pieces.insert(pieces.end(), {{copied, cell.marker.data()}, lead_of(i), cell.bytes});
    copied = cell.marker.data() + cell.marker.size();
  }
  pieces.emplace_back(copied, record.data() + record.size());
}

}  // namespace detoast
