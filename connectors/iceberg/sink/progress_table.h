#pragma once

#include "connectors/iceberg/catalog/catalog.h"
#include "connectors/kit/tables/sink_database.h"

namespace detoast::iceberg {

/// The Iceberg table in which pipelines keep their positions and notes. Each change writes all of its rows anew.
class ProgressTable {
 public:
  /// It may throw to call the change off. It is called again if another writer was first.
  using Change = std::function<void(std::vector<ProgressRow>& rows)>;

  ProgressTable(Catalog& catalog, QualifiedName name) : catalog_(catalog), name_(std::move(name)) {}

  /// None if the table is missing.
  const std::vector<ProgressRow>& read();
  /// As they were at the last read or change.
  const std::vector<ProgressRow>& rows() const { return rows_; }
  /// Creates the table if need be.
  void change(const Change& change);
  /// Now and then it removes the older snapshots, with their files.
  void tidy();

 private:
  Catalog& catalog_;
  QualifiedName name_;
  std::optional<Table> table_;
  std::vector<ProgressRow> rows_;
  /// The table's sequence number at that time.
  std::int64_t tidied_at_ = 0;
};

/// Those that each table of detoast's starts with.
Properties usual_properties();

}  // namespace detoast::iceberg
