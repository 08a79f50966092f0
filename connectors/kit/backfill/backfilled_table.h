#pragma once

#include <memory>
#include <string>
#include <vector>

#include "connectors/kit/backfill/backfill.h"
#include "connectors/kit/table_notes.h"
#include "processor/base/task.h"
#include "processor/model/table_schema.h"

namespace detoast {

/// A captured table, as far as the reading of its rows goes. A source derives its own tables from it.
struct BackfilledTable {
  explicit BackfilledTable(TableIdentity names) : identity(std::move(names)) {}
  virtual ~BackfilledTable() = default;

  /// False while its rows are yet to come from a snapshot, which is the source's own way of reading them.
  virtual bool is_snapshot_done() const = 0;

  /// The notes that save what has changed about the reading of its rows. Their bytes go into `arena`.
  std::vector<Note> take_backfill_notes(Arena& arena);
  void add_backfill_notes(Batch& batch, bool within_transaction);
  /// Adds what has to be saved once the sink has been told the schema that a look has found.
  virtual void finish_look(Batch& /*batch*/) {}

  TableIdentity identity;
  Backfill backfill;
  /// What the sink's note says.
  std::string told_to_sink;
  std::uint64_t estimated_rows = 0;
  /// By the pruning that is under way, since this start.
  std::uint64_t pruned_rows = 0;
  /// Shows the reading of its rows.
  std::unique_ptr<Task> task;
};

}  // namespace detoast
