#pragma once

#include <string>

#include "connectors/kafka/client/partition.h"
#include "processor/model/position.h"
#include "processor/model/table_pattern.h"

namespace detoast::kafka {

/// What a table sink keeps of a partition, in the transaction of its rows. docs/state-format.md has its bytes.
struct PartitionNote {
  /// The state has a note of this name too, with only its own offset in digits.
  static std::string name_of(const Partition& partition);
  static PartitionNote parse(std::string_view bytes);
  /// Replaces `out`.
  void serialize(std::string& out) const;

  /// The first record that is not applied.
  std::int64_t next_offset = 0;
  /// How many partitions the topic has.
  std::int32_t partitions = 0;
  /// Compaction may have removed records before those up to this offset.
  std::int64_t hole_until = 0;
  /// The commit time and the LSN of the newest change. One that is not newer has come before.
  std::pair<std::int64_t, Lsn> newest;
  /// For a tombstone, which names no table: that of the other records, unless they have several.
  QualifiedName table;
  bool has_several_tables = false;
  /// The last record was a delete, so a tombstone adds nothing.
  bool ends_in_delete = false;
};

}  // namespace detoast::kafka
