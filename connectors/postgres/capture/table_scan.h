#pragma once

#include <span>
#include <string>

#include "connectors/postgres/capture/options.h"
#include "connectors/postgres/capture/pgoutput.h"
#include "connectors/postgres/capture/table_layout.h"

namespace detoast::postgres {

/// How to read the published rows and columns of a table, within one REPEATABLE READ transaction.
struct TableScan {
  TableScan(Connection& connection, Types& types, CatalogTable found, const TableIdentity& identity,
            const CaptureOptions& options);
  TableScan(Connection& connection, Types& types, PublishedTable found, const TableIdentity& identity,
            const CaptureOptions& options);

  /// As lock_all().
  bool lock(Connection& connection);

  /// A query of all columns, with NULL for those that are not to be read, to which more conditions can be added with
  /// AND.
  std::string select() const;
  /// The same columns from a query of the user's, with NULL for those that it lacks. It asks the server for its
  /// columns.
  std::string select_from(Connection& connection, std::string_view query) const;
  /// The key's columns with `suffix` after each, as for ORDER BY.
  std::string key_list(std::string_view suffix = {}) const;
  /// The key's columns of a row of select().
  Names key_of(std::span<const pgoutput::TupleValue> row) const;

  /// True if a small row is known to hold nothing out of line.
  bool small_means_inline() const { return has_nothing_out_of_line && !layout.hides_columns; }

  CatalogTable table;
  Membership membership;
  TableLayout layout;
  /// The columns that are read.
  Names read_columns;
  /// Known once it is locked.
  bool has_nothing_out_of_line = false;

 private:
  void lay_out(Connection& connection, Types& types, const TableIdentity& identity, const CaptureOptions& options);
};

/// Keeps the tables from being altered. Returns false if that has happened to one since the transaction's snapshot,
/// which may also have spoilt the transaction.
bool lock_all(Connection& connection, std::span<TableScan* const> scans);

/// Changes when a key's text may come to mean another row, or another place in the key's order.
std::string key_signature(const CatalogTable& table);

/// Replaces `values` with those of a result's one row, whose bytes then live as long as `arena`'s.
void take_row(Result row, Arena& arena, std::vector<pgoutput::TupleValue>& values);

}  // namespace detoast::postgres
