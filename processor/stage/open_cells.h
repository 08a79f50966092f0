#pragma once

// What the stage does to an event's withheld cells without the state.

#include <algorithm>

#include "processor/model/event.h"

namespace detoast {

inline bool has_open_cells(const Event& event) { return std::ranges::any_of(event.cells, &Cell::is_open); }

inline void fill_from_lookup(Event& event) {
  for (const LookedUp::Value& value : event.looked_up.values) {
    Cell& cell = event.cells[value.cell];
    if (!cell.is_open()) continue;
    cell.bytes = value.bytes;
    cell.encoding = value.encoding;
    cell.fill = value.is_proven ? Fill::exact : Fill::looked_up;
    if (value.is_null || cell.is_patch) cell.presence = value.is_null ? Presence::null : Presence::present;
  }
}

/// A create that no delete handed over to is an insert, and the nulls of an insert are real.
inline void accept_nulls(Event& event) {
  for (Cell& cell : event.cells) {
    if (cell.is_open() && cell.marker_form == MarkerForm::none && cell.null_is_marker) cell.presence = Presence::null;
  }
}

/// Marks what is still open as unresolved, and returns true if there is any.
inline bool give_up(Event& event) {
  bool any = false;
  for (Cell& cell : event.cells) {
    if (!cell.is_open()) continue;
    cell.fill = Fill::unresolved;
    any = true;
  }
  return any;
}

}  // namespace detoast
