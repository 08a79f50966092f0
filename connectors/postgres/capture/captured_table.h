#pragma once

#include <deque>

#include "connectors/kit/backfill/backfilled_table.h"
#include "connectors/postgres/capture/copy_note.h"
#include "connectors/postgres/capture/table_layout.h"
#include "connectors/postgres/capture/table_watch.h"

namespace detoast::postgres {

/// A table that was named with --table.
struct CapturedTable final : BackfilledTable {
  using BackfilledTable::BackfilledTable;

  bool is_snapshot_done() const override { return note.snapshot_is_done; }
  void finish_look(Batch& batch) override { add_copy_notes(batch, false); }
  /// Adds items that save the note and, unless `stale` is empty, take stored values away.
  void add_note(Batch& batch, const StaleValues& stale, bool within_transaction) const;

  /// For a table sink: adds the notes of its backfill, and then that of its copy.
  void add_copy_notes(Batch& batch, bool within_transaction);
  /// Has a table sink get all rows again, under an order of table_notes.h. Without a key that takes a new start.
  void read_again(std::string order);
  /// True for a change that the table's snapshot has, or will have.
  bool skips(Lsn commit_lsn) const { return copy && commit_lsn < copy->skips_before; }

  TableNote note;
  /// Only for a table sink.
  std::optional<CopyNote> copy;
  /// The table that had the name at the start.
  Oid planned_oid{};
  /// As CaptureOptions::can_scan(), when that was last known.
  bool can_scan = true;
  /// Its changes are skipped.
  bool is_parked = false;
  /// Only its inserts count.
  bool is_outbox = false;
  /// It was parked until this start, and these notes are of the keys that it has lost meanwhile.
  bool was_parked = false;
  std::vector<std::pair<std::string, std::string>> removals;
  /// Those, and the ones that have been noted since.
  std::size_t removal_count = 0;
  /// How often the stream has had the note brought up to date.
  std::uint64_t checks = 0;
};

/// A deque, since layouts and events point into its elements.
using CapturedTables = std::deque<CapturedTable>;

}  // namespace detoast::postgres
