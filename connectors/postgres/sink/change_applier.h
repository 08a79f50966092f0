#pragma once

#include <map>

#include "connectors/postgres/capture/table_layout.h"
#include "connectors/postgres/sink/sink_transactions.h"

namespace detoast::postgres {

/// Turns the items of a CaptureSource into writes.
class ChangeApplier {
 public:
  ChangeApplier(Connection& connection, Targets targets, RowWriter& writer, SinkTransactions& transactions)
      : connection_(connection), targets_(std::move(targets)), writer_(writer), transactions_(transactions) {}

  /// Throws ErrorKind::input, having queued nothing, if the item has no key or would store an unknown value.
  void apply(const Item& item);

 private:
  RowStatements& statements_for(const TableLayout& layout);
  void take_values(const Event& event, const TableLayout& layout);
  void write_row(const Event& event, const RowChange& change, RowStatements& statements);
  void truncate(const Item& item);

  Connection& connection_;
  Targets targets_;
  RowWriter& writer_;
  SinkTransactions& transactions_;
  /// By table, columns and key.
  std::map<std::string, RowStatements> statements_;
  std::map<std::string, RowStatement> truncations_;
  /// The tables of the TRUNCATE in hand.
  std::vector<const Target*> truncated_;
  std::vector<std::optional<std::string_view>> values_;
  RowStatements::Mask mask_;
};

}  // namespace detoast::postgres
