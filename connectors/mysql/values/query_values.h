// Cells from queries, and into them.
#pragma once

#include "connectors/mysql/values/column_definition.h"

namespace detoast::mysql {

/// What to select for the column, of which `sql` gives the value.
std::string selection_of(const ColumnDefinition& column, const std::string& sql);
/// The cell's bytes for what that gives. They lie in `text` or in `scratch`.
std::string_view cell_of_selection(const ColumnDefinition& column, std::string_view text, std::string& scratch);
/// The same for a value as SQL takes it between quotes, such as a part of a sink's key.
std::string cell_of_plain(const ColumnDefinition& column, std::string_view text);
/// A literal that compares with the column as its index is ordered. The bytes need not be a value of its type.
std::string literal_of(const ColumnDefinition& column, std::string_view bytes);

}  // namespace detoast::mysql
