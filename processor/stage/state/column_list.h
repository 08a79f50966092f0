#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "processor/model/control.h"
#include "processor/model/event.h"
#include "processor/stage/state/keys.h"

namespace detoast {

struct ListedColumn {
  std::string name;
  ColumnId id{};
  std::uint32_t type = 0;
  /// Seen only in snapshot rows so far, so perhaps a generated column.
  bool snapshot_only = false;
};

/// Says which of a column's stored values are no longer to be trusted. It applies to rows of an earlier revision.
struct ColumnInvalidation {
  std::uint64_t revision = 0;
  ColumnId column{};
  /// Vanished columns that may have been renamed onto this one. The value stays only if no marker could stand for
  /// another value of theirs.
  std::vector<ColumnId> renamed_from;
  /// Without renamed_from: the value stays only if it was read from the table at or after this LSN.
  Lsn spare_read_from{};
  /// The other way round: it goes only if it was read after that LSN.
  bool takes_later_reads = false;
};

/// A table's columns as last seen on one partition.
struct ColumnList {
  enum class Fit : std::uint8_t {
    same,        ///< The event has these columns.
    compatible,  ///< It has, apart from what the list has yet to note about generated columns and types.
    different,
  };

  /// Also sets `ids` to the id of each of the event's cells, or to zero for a cell that is not remembered.
  Fit fit(const Event& event, std::vector<ColumnId>& ids) const;

  /// Takes on the event's columns. A column whose stored values may no longer be its own gets a new id from `last_id`
  /// or, if that depends on the row, a ColumnInvalidation. Returns true if any stored value may be affected.
  bool adopt(const Event& event, ColumnId& last_id, std::vector<ColumnInvalidation>& invalidations);

  /// Returns true if a column was lost, since another took its name.
  bool rename(std::span<const ColumnRename> renames);

  void read(ByteReader& reader);
  void append_to(std::string& out) const;

  std::vector<ListedColumn> columns;
  /// Names that snapshot rows have and streamed ones lack.
  std::vector<std::string> hidden;
  std::string key_columns;
  /// The event that set the list.
  std::int64_t set_at_us = 0;
  Lsn set_at_lsn{};
};

struct RowRecord;
/// Drops the value that the invalidation is about, unless the row shows that it is still right.
void apply_invalidation(const ColumnInvalidation& invalidation, RowRecord& record);

}  // namespace detoast
