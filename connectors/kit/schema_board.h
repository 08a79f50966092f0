#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "connectors/kit/capture_plan.h"

namespace detoast {

/// The captured tables as their latest events have them, for other threads to look at.
class SchemaBoard {
 public:
  struct Column {
    std::string name, type;
    bool is_nullable, is_masked, can_be_withheld;
  };
  struct Table {
    std::vector<Column> columns;
    std::vector<std::string> key;
  };
  /// By their labels.
  using Tables = std::map<std::string, Table>;

  /// Replaces all.
  void post(const CapturePlan& plan) {
    Tables planned;
    for (const PlannedTable& table : plan.tables) planned[table.identity.label] = table_of(table.columns, table.key);
    const std::lock_guard lock(mutex_);
    tables_ = std::move(planned);
  }
  void post(const TableSchema& schema) {
    Table table = table_of(schema.columns, schema.key_names());
    const std::lock_guard lock(mutex_);
    tables_[schema.identity->label] = std::move(table);
  }
  Tables read() const {
    const std::lock_guard lock(mutex_);
    return tables_;
  }

 private:
  static Table table_of(const std::vector<ColumnSchema>& columns, std::vector<std::string> key) {
    Table table{.key = std::move(key)};
    for (const ColumnSchema& column : columns) {
      table.columns.push_back({column.name, column.type_sql.empty() ? column.type.name : column.type_sql,
                               column.is_nullable, column.is_masked, column.type.is_variable_length});
    }
    return table;
  }

  mutable std::mutex mutex_;
  Tables tables_;
};

}  // namespace detoast
