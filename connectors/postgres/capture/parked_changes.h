#pragma once

// A backfill brings a parked table's rows, but says nothing of those that are gone. A table sink is pruned. For a sink
// of records, the keys that were deleted meanwhile are kept in notes, and sent as deletes first.

#include <memory>
#include <vector>

#include "connectors/postgres/capture/captured_table.h"
#include "connectors/postgres/capture/options.h"

namespace detoast::postgres {

/// Starts the name of the note that says that a table has missed changes; its id follows. A deleted key's note then has
/// a zero byte and the key, and a truncate's only that byte.
inline constexpr std::string_view parked_note_prefix = "parked ";

/// The notes of the table's deleted keys, in order. A truncate's comes first.
std::vector<std::pair<std::string, std::string>> removals_in(const Notes& notes, const std::string& table_id);

/// Adds the notes, for the state and for the sink, that the table is parked or no longer is.
void add_parked_notes(const CapturedTable& table, bool is_parked, Batch& batch);
/// Keeps a key that the table has lost, or with an empty one that it was truncated. Throws once there are too many.
Item& note_removal(CapturedTable& table, std::string_view key, std::string_view key_columns, Batch& batch);

/// Sends what the tables that are no longer parked have lost, and removes their notes.
class ParkedRemovals {
 public:
  /// All must outlive this.
  ParkedRemovals(Connection& sql, const CaptureOptions& options, CapturedTables& tables, Lsn position)
      : sql_(sql), options_(options), tables_(tables), position_(position) {}

  /// Returns false, adding nothing, once all is done.
  bool read(Batch& batch);

 private:
  void add_next(CapturedTable& table, Batch& batch);

  Connection& sql_;
  const CaptureOptions& options_;
  CapturedTables& tables_;
  Lsn position_;
  std::size_t table_ = 0;
  std::size_t removal_ = 0;
  /// That of the last batch.
  std::unique_ptr<TableLayout> layout_;
};

}  // namespace detoast::postgres
