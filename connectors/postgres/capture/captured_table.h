#pragma once

#include <deque>

#include "connectors/postgres/backfill/backfill.h"
#include "connectors/postgres/capture/table_layout.h"
#include "connectors/postgres/capture/table_watch.h"
#include "processor/task.h"

namespace detoast::postgres {

/// Starts the name of a table's note; its id follows.
inline constexpr std::string_view table_note_prefix = "table ";

/// The same for the sink's note that says whether the table's rows have all been read.
inline constexpr std::string_view read_note_prefix = "read ";
inline constexpr std::string_view rows_are_read = "done";
inline constexpr std::string_view rows_are_due = "pending";

/// A table that was named with --table.
struct CapturedTable {
  /// Adds items that save the note and, unless `invalid` is empty, take stored values away.
  void add_note(Batch& batch, const Invalid& invalid, bool within_transaction) const;
  /// The notes that save what has changed about the reading of its rows. Their bytes go into `arena`.
  std::vector<Note> take_backfill_notes(Arena& arena);
  void add_backfill_notes(Batch& batch, bool within_transaction);

  TableIdentity identity;
  TableNote note;
  Backfill backfill;
  /// How often the stream has had the note brought up to date.
  std::uint64_t checks = 0;
  /// What the sink's note says.
  std::string told_to_sink;
  std::uint64_t estimated_rows = 0;
  /// Shows the reading of its rows.
  std::unique_ptr<Task> task;
};

/// A deque, since layouts and events point into its elements.
using CapturedTables = std::deque<CapturedTable>;

/// Adds an item that only carries a note, whose bytes must live as long as the batch.
Item& add_note_item(Batch& batch, const Note& note, bool within_transaction);

}  // namespace detoast::postgres
