#pragma once

// What the commands that work on a sink database share.

#include <nlohmann/json_fwd.hpp>

#include <vector>

#include "connectors/kit/options/arguments.h"
#include "sql/warnings.h"

namespace detoast::cli {

inline constexpr Option sink_option{"sink", "URL", "the sink database: postgresql://... or mysql://...", nullptr,
                                    Option::Count::required};
inline constexpr Option table_option{"table", "SCHEMA.TABLE", "this table, or those of a pattern, not all", nullptr,
                                     Option::Count::repeated};
inline constexpr Option columns_option{"columns", "[TABLE:]COL,...", "only these columns", nullptr,
                                       Option::Count::repeated};
inline constexpr Option json_option{"json", nullptr, "print JSON, not a table"};

sql::Selection selection_of(const Arguments& arguments);
sql::DialectOptions dialect_options(const Arguments& arguments);

void log_warnings(const std::vector<sql::Warning>& warnings);
/// Prints the report, with the warnings added to it.
void print_json(nlohmann::ordered_json report, const std::vector<sql::Warning>& warnings);

}  // namespace detoast::cli
