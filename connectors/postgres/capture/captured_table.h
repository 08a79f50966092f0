#pragma once

#include <deque>

#include "connectors/postgres/capture/table_layout.h"
#include "connectors/postgres/capture/table_watch.h"

namespace detoast::postgres {

/// Starts the name of a table's note; its id follows.
inline constexpr std::string_view table_note_prefix = "table ";

/// A table that was named with --table.
struct CapturedTable {
  /// Adds an item that saves the note and, unless `invalid` is empty, takes stored values away.
  void add_note(Batch& batch, const Invalid& invalid, bool within_transaction) const;

  TableIdentity identity;
  TableNote note;
};

/// A deque, since layouts and events point into its elements.
using CapturedTables = std::deque<CapturedTable>;

inline void CapturedTable::add_note(Batch& batch, const Invalid& invalid, bool within_transaction) const {
  Arena& arena = batch.arena();
  Item& item = batch.add();
  item.within_transaction = within_transaction;
  item.note = {arena.copy(std::string(table_note_prefix) + identity.id), arena.copy(note.serialize())};
  Event& event = item.event;
  event.op = invalid.columns.empty() ? Op::progress : Op::invalidate;
  event.table = identity.table_name();
  event.invalidation.spare_read_from = invalid.spare_read_from;
  if (invalid.columns.all) return;
  for (const std::string& name : invalid.columns.names) event.cells.push_back({.name = arena.copy(name)});
}

}  // namespace detoast::postgres
