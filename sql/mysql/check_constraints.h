#pragma once

#include <string>
#include <vector>

#include "connectors/mysql/client/connection.h"
#include "sql/dialect/table.h"

namespace detoast::sql {

/// Tries those of the table's CHECK clauses that name the column on `marker`: the bytes that a sink writes into it.
/// Returns GuardLimit::refused, none or, if only a row to come can tell, checked.
GuardLimit try_check_constraints(mysql::Connection& connection, const Table& table, const Column& column,
                                 const std::vector<std::string>& clauses, const std::string& marker);

}  // namespace detoast::sql
