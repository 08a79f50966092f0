#pragma once

#include <deque>

#include "connectors/kit/backfill/backfilled_table.h"
#include "connectors/postgres/capture/table_layout.h"
#include "connectors/postgres/capture/table_watch.h"

namespace detoast::postgres {

/// A table that was named with --table.
struct CapturedTable final : BackfilledTable {
  using BackfilledTable::BackfilledTable;

  bool is_snapshot_done() const override { return note.snapshot_is_done; }
  /// Adds items that save the note and, unless `stale` is empty, take stored values away.
  void add_note(Batch& batch, const StaleValues& stale, bool within_transaction) const;

  TableNote note;
  /// How often the stream has had the note brought up to date.
  std::uint64_t checks = 0;
};

/// A deque, since layouts and events point into its elements.
using CapturedTables = std::deque<CapturedTable>;

}  // namespace detoast::postgres
