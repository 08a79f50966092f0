#pragma once

// Even in strict mode MySQL rounds decimals and times, cuts spaces, and takes a label in any case, all without an
// error. So each value is checked here. Its stored form is its text between quotes, in the one spelling that it is read
// back in.

#include <string>

#include "connectors/mysql/sink/sink_catalog.h"

namespace detoast::mysql {

/// As SinkTable::stored_form(). `labels` are those of an ENUM.
std::string_view stored_value(const SinkColumn& own, const std::vector<std::string>& labels, const ColumnType& source,
                              const ValueReader& values, std::string_view bytes, Arena& arena);
void append_literal(std::string& out, const SinkColumn& own, const SqlValue& value);

/// SQL that selects the column, and what makes a stored form of the result.
std::string selection_sql(const SinkColumn& own);
std::string_view read_value(const SinkColumn& own, std::string_view text, Arena& arena);

}  // namespace detoast::mysql
