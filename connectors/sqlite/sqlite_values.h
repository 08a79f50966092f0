#pragma once

#include "connectors/sqlite/sink_catalog.h"

namespace detoast::sqlite {

/// As SinkTable::stored_form(). A value that has no form in SQLite, such as NaN or an infinite date, is its text.
std::string_view stored_value(const SinkColumn& own, Affinity affinity, const ColumnType& source,
                              const ValueReader& values, std::string_view bytes, Arena& arena);

}  // namespace detoast::sqlite
