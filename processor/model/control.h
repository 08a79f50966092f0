#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "processor/model/position.h"

namespace detoast {

/// Which stored values of a table are no longer true.
struct Invalidation {
  /// Empty for all columns.
  std::vector<std::string_view> columns;
  /// Values read from the table at or after this LSN stay. Zero spares none.
  Lsn spare_read_from{};
  /// The other way round: only the values that were read from the table after that LSN go.
  bool takes_later_reads = false;
};

struct ColumnRename {
  std::string_view from, to;
};

/// What a source tells the stage between its events. It never reaches a sink. Its views live as long as its batch.
struct Control {
  enum class Kind : std::uint8_t {
    progress,    ///< Its item only carries a position or a note.
    invalidate,  ///< Takes the values of `invalidation` away from the table.
    rename,      ///< The table's columns keep their values under new names.
    forget,      ///< Takes away the values of the scope's tables that the user's name fits, or of all if it is empty.
    compacted,   ///< Compaction may have removed records of the scope here.
  };

  Kind kind = Kind::progress;
  /// As an event's.
  std::string_view scope;
  /// The table's id or, for `forget`, the user's name for it.
  std::string_view table;
  Invalidation invalidation;
  std::vector<ColumnRename> renames;
  /// For `compacted`: where the partition ended when the missing offsets were noticed.
  std::int64_t partition_end = 0;
};

}  // namespace detoast
