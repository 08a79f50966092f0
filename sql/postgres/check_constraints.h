#pragma once

#include <string>

#include "connectors/postgres/client/connection.h"
#include "sql/dialect/table.h"

namespace detoast::sql {

/// Tries the column's CHECK constraints, those of partitions too, on `marker`: the text that a sink writes into it.
/// Returns GuardLimit::refused, none or, if only a row to come can tell, checked. No transaction may be open.
GuardLimit try_check_constraints(postgres::Connection& connection, const Table& table, const Column& column,
                                 const std::string& marker);

}  // namespace detoast::sql
