#pragma once

#include "connectors/kafka/cutover/trace_reader.h"

namespace detoast::kafka {

/// A partition, as far as it is to be looked at.
struct Extent {
  Partition partition;
  std::int64_t start = 0;
  std::int64_t end = 0;
  bool is_compacted = false;
  bool has_append_time = false;
};

struct Search {
  /// It ends at relay's offset, as read after `output.end`.
  Extent input;
  Extent output;
  /// Relay's offset as read before `output.end`. No consumed record lies at or after it.
  std::int64_t relayed_until = 0;
  /// The consumer's offset on the input.
  std::int64_t consumed_until = 0;
};

struct Place {
  /// On the output.
  std::int64_t offset = 0;
  std::size_t possible_repeats = 0;
  /// Of the unconsumed records that were read.
  std::size_t without_twin = 0;
};

/// Reads what it needs of both partitions, in bounded memory. Throws ErrorKind::failed if no place loses nothing.
Place find_place(TraceReader& reader, const Search& search);

}  // namespace detoast::kafka
