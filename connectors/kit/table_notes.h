#pragma once

// The names of the notes that every capture keeps of each of its tables.

#include <string_view>

namespace detoast {

/// Starts the name of a table's note; its id follows.
inline constexpr std::string_view table_note_prefix = "table ";

/// The same for the sink's note that says whether the table's rows have all been read.
inline constexpr std::string_view read_note_prefix = "read ";
inline constexpr std::string_view rows_are_read = "done";
inline constexpr std::string_view rows_are_due = "pending";

}  // namespace detoast
