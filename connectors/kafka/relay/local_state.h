#pragma once

// What a relay keeps in its store besides the stage's entries.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/kafka/client/partition.h"
#include "processor/model/store.h"

namespace detoast::kafka {

/// Each input partition has its own share of the state.
std::string scope_of(const Partition& partition);

/// Which part of a partition's changelog the store holds.
struct LocalMark {
  static std::optional<LocalMark> load(Store& store, std::string_view scope);
  void stage(Changes& changes, std::string_view scope) const;

  std::uint64_t lineage = 0;
  std::int64_t changelog_end = 0;
  /// When the changelog was read or written up to there, in seconds since 1970.
  std::int64_t time_s = 0;
};

/// As PipelineType::recency.
std::pair<std::int64_t, std::int64_t> recency_of(Store& store, std::string_view scope);

/// Notes are named bytes that belong to the instance, not to a partition. A missing one is empty.
std::string load_note(Store& store, std::string_view name);
void save_note(Store& store, std::string_view name, std::string_view bytes);

/// The id that this store's worker has in its group. It is made at the first call.
std::string instance_id(Store& store);
std::uint64_t random_id();
std::int64_t now_s();

}  // namespace detoast::kafka
