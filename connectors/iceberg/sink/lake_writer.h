#pragma once

#include "connectors/iceberg/sink/lake.h"
#include "connectors/iceberg/sink/loads.h"
#include "connectors/iceberg/sink/progress_table.h"
#include "connectors/iceberg/sink/staged_changes.h"
#include "connectors/iceberg/sink/written_tables.h"

namespace detoast::iceberg {

/// Gives a pipeline's changes to its tables exactly once. A catalog commits one table at a time, so each commit has
/// three steps:
///
///   1. The rows go to data files, which no table names yet.
///   2. The progress table gets the position, together with a TableCommit for each table. This decides the commit.
///   3. Each table gets its snapshot. If the writer fails in between, the next one does the rest before anything else.
class LakeWriter {
 public:
  /// Shuts out any earlier writer of the pipeline, and ends its last commit.
  LakeWriter(Lake& lake, ProgressTable& progress, const LakeOptions& options, const CapturePlan& plan);

  StagedChanges& changes() { return changes_; }
  /// The properties that name this pipeline as a table's writer.
  const Properties& owner() const { return owner_; }
  /// Throws ErrorKind::usage if another pipeline writes to the table.
  void check_owner(const QualifiedName& name, const TableMetadata& table);

  /// As SinkDatabase's. Of a history or a topic's table, which nothing can mend, it only warns.
  std::string take_doubt(const Table& table, bool is_known);
  /// For a table that is being dropped.
  void forget(const std::string& uuid);

  /// Ends a transaction of `changes()`.
  void accept(const Notes& notes);
  bool has_news() const { return has_news_; }
  bool is_due() const;
  /// Commits all that was accepted. After a failure, nothing can be.
  void commit();
  bool has_failed() const { return has_failed_; }

  /// The rows for a reader. A position that some table has yet to reach is left out.
  static std::vector<ProgressRow> settled(std::vector<ProgressRow> rows, Catalog& catalog);

 private:
  void store(const Notes& notes, bool takes_over);

  Lake& lake_;
  ProgressTable& progress_;
  const LakeOptions& options_;
  const CapturePlan& plan_;
  Properties owner_;
  std::string token_, position_;
  StagedChanges changes_;
  Loads loads_;
  WrittenTables written_;
  Notes notes_;
  bool has_news_ = false, has_ended_loads_ = false, has_failed_ = false;
  std::chrono::steady_clock::time_point committed_at_ = std::chrono::steady_clock::now();
};

}  // namespace detoast::iceberg
