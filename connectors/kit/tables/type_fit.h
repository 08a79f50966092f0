#pragma once

#include "processor/model/column_type.h"

namespace detoast {

/// True if a column of the type `to` would round or cut values of the type `from` without an error.
bool loses_detail(const ColumnType& from, const ColumnType& to);
/// True if it takes every such value.
bool holds_all(const ColumnType& from, const ColumnType& to);

}  // namespace detoast
