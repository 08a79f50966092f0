#pragma once

#include <map>
#include <memory>

#include "connectors/kit/tables/sink_transactions.h"

namespace detoast {

/// The one policy by which events change the rows of a sink's tables, whatever the database.
class ChangeApplier {
 public:
  ChangeApplier(TableDialect& dialect, SinkTransactions& transactions)
      : dialect_(dialect), transactions_(transactions) {}

  /// Throws ErrorKind::input, having queued nothing, if the item has no key or would store an unknown value.
  void apply(const Item& item);

 private:
  TableWriter& writer_for(const TableSchema& schema);
  void write_row(const Event& event, TableWriter& writer);
  void truncate(const Item& item);

  TableDialect& dialect_;
  SinkTransactions& transactions_;
  /// By table, columns and key.
  std::map<std::string, std::unique_ptr<TableWriter>> writers_;
  /// The ids of the tables of the TRUNCATE in hand.
  std::vector<std::string> truncated_;
  ColumnChoice columns_;
};

}  // namespace detoast
