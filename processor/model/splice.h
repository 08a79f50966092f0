#pragma once

#include <string_view>
#include <vector>

#include "processor/model/event.h"

namespace detoast {

/// Also with NULL.
inline bool is_filled(const Cell& cell) { return cell.fill == Fill::exact || cell.fill == Fill::looked_up; }

/// For a cell of a JSON record that is filled.
inline std::string_view filled_json(const Cell& cell) { return cell.presence == Presence::null ? "null" : cell.bytes; }

/// What takes the place of some bytes of a record.
struct Replacement {
  std::string_view replaced, lead, value;
};

/// For a format in which a value can be replaced by itself: appends the pieces of the event's `record`, with the
/// replacement that `replacement_of` gives for the index of each filled cell.
template <class ReplacementOf>
void splice_in_place(std::string_view record, const Event& event, std::vector<std::string_view>& pieces,
                     const ReplacementOf& replacement_of) {
  const char* copied = record.data();
  for (std::size_t i = 0; i < event.cells.size(); ++i) {
    if (!is_filled(event.cells[i])) continue;
    const auto [replaced, lead, value] = replacement_of(i);
    pieces.insert(pieces.end(), {{copied, replaced.data()}, lead, value});
    copied = replaced.data() + replaced.size();
  }
  pieces.emplace_back(copied, record.data() + record.size());
}

}  // namespace detoast
