#pragma once

#include <deque>

#include "connectors/kit/options/arguments.h"
#include "connectors/kit/poll/outbox_database.h"

namespace detoast {

/// An outbox table, and the statements that read it and finish its rows.
class PolledTable {
 public:
  /// Throws ErrorKind::usage if the table does not fit the options, or the user lacks a right.
  PolledTable(OutboxDatabase& database, PlannedTable described, const Arguments& arguments);
  PolledTable(const PolledTable&) = delete;
  PolledTable& operator=(const PolledTable&) = delete;

  const PlannedTable& planned() const { return planned_; }
  const TableSchema& schema() const { return schema_; }
  /// What the operator should know of it.
  const std::optional<Caveat>& caveat() const { return caveat_; }

  /// The first rows that are not published, in order.
  std::string selection(std::size_t rows) const;
  /// The SQL of a row's primary key.
  std::string key_of(std::span<const std::optional<std::string_view>> row) const;
  /// Marks or deletes the rows with these keys, which have commas between them.
  std::string finishing(const std::string& keys) const;

 private:
  std::string order_of(const Arguments& arguments) const;
  void check_rights(OutboxDatabase& database, bool deletes) const;

  const OutboxDatabase& database_;
  PlannedTable planned_;
  TableSchema schema_;
  std::optional<Caveat> caveat_;
  /// Each is followed by the rest of its statement.
  std::string select_, finish_;
  std::string key_list_;
};

/// Those of --table, in the order of their names, and the plan that they make.
struct PolledTables {
  PolledTables(OutboxDatabase& database, const Arguments& arguments);

  std::deque<PolledTable> all;
  CapturePlan plan;
};

}  // namespace detoast
