#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "processor/model/table_schema.h"

namespace detoast {

/// What no two rows of a table have in common, at any moment.
struct UniqueIndex {
  /// Empty if it has an expression, or covers only some rows.
  std::vector<std::string> columns;
  /// In the source's SQL: its parts with commas between them, and its condition, which may be empty.
  std::string parts_sql, condition_sql;
};

/// What a table sink may ask the source's catalog. A sink in the same kind of database can ask for more.
class SourceDefinitions {
 public:
  virtual ~SourceDefinitions() = default;

  /// For a TableToday's number.
  virtual bool has_table(std::uint32_t number) = 0;
  virtual std::vector<UniqueIndex> unique_indexes(const TableIdentity& table) = 0;
  /// Empty if there is no such table.
  virtual std::map<std::string, ColumnType, std::less<>> column_types(const TableIdentity& table) = 0;
  /// The names of the columns that the source computes.
  virtual std::vector<std::string> generated_columns(const TableIdentity& table) = 0;
};

}  // namespace detoast
