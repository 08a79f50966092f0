#pragma once

#include <optional>
#include <string>

#include "connectors/kafka/relay/bookmark.h"
#include "connectors/kafka/relay/local_state.h"
#include "connectors/kafka/relay/routes.h"

namespace detoast::kafka {

struct OffsetRange {
  std::int64_t start = 0;
  std::int64_t end = 0;
};

/// What a new owner finds out about a partition.
struct Findings {
  Offset committed;
  OffsetRange input;
  OffsetRange changelog;
  std::optional<LocalMark> local;
  std::int64_t now_s = 0;
};

/// How it goes on from there.
struct StartPlan {
  std::int64_t offset = 0;
  Bookmark bookmark;
  /// The local state that is kept, to be caught up to the bookmark. Nothing if it must be erased first.
  std::optional<LocalMark> kept;
  /// True if the bookmark starts a lineage, whose state is empty.
  bool is_new = false;
  /// Why the stored values may be out of date; empty if they are not. The plan then holds only if the user accepts it.
  std::string gap;
};

StartPlan plan_start(const Route& route, const Findings& found);

}  // namespace detoast::kafka
