// Which tables and columns a statement of the binlog may concern. What it does to them is never worked out: the catalog
// and the table maps say that.
#pragma once

#include <set>
#include <vector>

#include "connectors/mysql/binlog/sql_tokens.h"

namespace detoast::mysql {

struct TableEffect {
  /// Column names as folded() gives them.
  using Columns = std::set<std::string>;

  /// Adds what a later statement does to the same table.
  void add(const TableEffect& later);
  bool concerns(std::string_view column) const;

  std::string database;
  /// Empty for all tables of the database.
  std::string table;

  /// It is made, unless it exists.
  bool creates = false;
  /// It is dropped, or renamed to something else.
  bool drops = false;
  /// Any of its columns, keys and rows may be another now.
  bool replaces = false;
  bool truncates = false;
  bool loses_rows = false;
  /// A unique index comes or goes, which can be the key of a table without a primary one.
  bool changes_indexes = false;
  /// The statement changes rows, and the log does not have those.
  bool writes = false;
  /// Those that may be new or have other values, those that are gone, and those that have only another default.
  Columns rewritten, dropped, with_new_default;
};

/// In the order in which they happen. `database` is that of names without one.
std::vector<TableEffect> effects_of(SqlTokens statement, const std::string& database);

/// The name of the table that a REPLACE or a LOAD DATA ... REPLACE writes to, as folded() gives it; otherwise empty.
std::string replaced_table(SqlTokens statement);

}  // namespace detoast::mysql
