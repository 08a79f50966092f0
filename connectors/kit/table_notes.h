#pragma once

// The notes that every capture keeps of each of its tables.

#include <random>
#include <string>
#include <string_view>

namespace detoast {

/// Starts the name of a table's note; its id follows.
inline constexpr std::string_view table_note_prefix = "table ";

/// The same for the sink's note that says whether the table's rows have all been read.
inline constexpr std::string_view read_note_prefix = "read ";
inline constexpr std::string_view rows_are_read = "done";
inline constexpr std::string_view rows_are_due = "pending";

/// That note can also order that a table sink gets all rows again. Both sides give such orders, and a random number
/// tells a new order from the one that is being carried out.
inline constexpr std::string_view reading_order = "again ";
inline constexpr std::string_view pruning_order = "stale ";

inline bool orders_pruning(std::string_view note) { return note.starts_with(pruning_order); }
inline bool orders_reading(std::string_view note) { return note.starts_with(reading_order) || orders_pruning(note); }

/// With `prunes`, the sink first loses the rows that the source does not have.
inline std::string new_reading_order(bool prunes) {
  return std::string(prunes ? pruning_order : reading_order) + std::to_string(std::random_device()());
}

}  // namespace detoast
