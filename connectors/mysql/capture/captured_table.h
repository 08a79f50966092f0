#pragma once

#include <deque>

#include "connectors/kit/backfill/backfilled_table.h"
#include "connectors/mysql/catalog/table_definition.h"

namespace detoast::mysql {

struct LogLayout;

/// What the state keeps of a table. docs/state-format.md has its bytes.
struct TableNote {
  static TableNote parse(std::string_view bytes);
  std::string serialize() const;

  /// The table as it is at the position. Unless it `is_whole`, it has only those columns that are known, in no order.
  TableDefinition known;
  bool is_whole = false;
  /// It has been dropped, or renamed to something else.
  bool is_gone = false;
  /// The most that its events have withheld, which decides the columns that the state keeps.
  RowImage image = RowImage::full;
  /// It has no key, and its rows are yet to be read, in one piece. Its changes are skipped until then.
  bool awaits_snapshot = false;
  /// Its rows are read after this, so the changes before it can be skipped.
  Lsn needless_before{};
};

struct CapturedTable final : BackfilledTable {
  using BackfilledTable::BackfilledTable;

  bool is_snapshot_done() const override { return !note.awaits_snapshot; }
  QualifiedName name() const { return {identity.schema, identity.name}; }
  bool stores_values() const { return note.image != RowImage::full && has_key; }

  /// Those that save what has changed about it. Their bytes go into `arena`.
  std::vector<Note> take_notes(Arena& arena);
  /// Adds items that save its notes. With `stale`, they first take those stored values away.
  void add_notes(Batch& batch, bool within_transaction, const std::optional<Invalidation>& stale = {});
  /// Has the sink get all its rows. An order of table_notes.h is carried out with that.
  void send_rows(bool is_initial, std::string order = {});
  /// Has the state get them, unless it needs none. A backfill that is under way starts over.
  void store_rows();

  TableNote note;
  /// As the catalog last had it.
  bool has_key = true;
  /// Rises with each statement that may have changed it.
  std::uint64_t alterations = 0;
  /// That of its last table map, and the map's bytes; null if there was none since the last alteration.
  std::shared_ptr<const LogLayout> layout;
  std::string layout_description;
};

/// A deque, since layouts and events point into its elements.
using CapturedTables = std::deque<CapturedTable>;

}  // namespace detoast::mysql
