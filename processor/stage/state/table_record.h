#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "processor/stage/state/column_list.h"
#include "processor/stage/state/row_record.h"
#include "processor/stage/state/topic_notes.h"

namespace detoast {

/// What the state knows about one table. Taking values away only changes this record, whatever the number of rows:
/// prune() hides the values from then on, and the sweeper frees them.
struct TableRecord {
  struct Truncation {
    std::uint64_t revision = 0;
    std::int64_t commit_time_us = 0;
    Lsn lsn{};
  };

  /// Drops the row's values that are no longer true. Returns true if there were any.
  bool prune(RowRecord& row) const;
  /// True if the row's record predates the last truncate on a Debezium stream.
  bool is_truncated(const RowRecord& row) const;

  void read(ByteReader& reader);
  void append_to(std::string& out) const;

  std::string label;
  RowSpace space{};
  /// Earlier spaces, whose rows have yet to be freed.
  std::vector<RowSpace> retired;
  /// Rises whenever stored values stop being true.
  std::uint64_t revision = 0;
  /// No row holds a value that a revision up to this one took away.
  std::uint64_t swept_revision = 0;
  ColumnId last_column{};
  /// By partition.
  std::map<std::int32_t, ColumnList> lists;
  std::vector<ColumnInvalidation> invalidations;
  Truncation truncation;
  /// Set by the first miss: small rows of this table do hold values out of line.
  bool keeps_small_rows = false;
  TopicNotes topic;
};

}  // namespace detoast
