#include "connectors/kafka/relay/start_plan.h"

#include <fmt/core.h>

namespace detoast::kafka {
namespace {

std::string input_gap(const Route& route, const Findings& found) {
  const std::int64_t offset = found.committed.next;
  if (offset > found.input.end) {
    return fmt::format("it ends at offset {}, before the group's {}, so the topic was made again or cut short",
                       found.input.end, offset);
  }
  if (offset < found.input.start && route.input_expires) {
    return fmt::format("offsets {} to {} were deleted, as by retention, before they were read", offset,
                       found.input.start - 1);
  }
  return {};
}

bool is_whole(const Bookmark& bookmark, const Route& route, OffsetRange changelog) {
  if (bookmark.changelog_end > changelog.end) return false;
  return !route.changelog_expires || changelog.start <= bookmark.changelog_start;
}

bool can_catch_up(const LocalMark& local, const Bookmark& bookmark, const Route& route, std::int64_t now_s) {
  if (local.lineage != bookmark.lineage || local.changelog_end > bookmark.changelog_end) return false;
  // After long enough, compaction drops the record that erased a key which the local state still has.
  return local.changelog_end == bookmark.changelog_end || now_s - local.time_s < route.tombstones_kept_s / 2;
}

}  // namespace

StartPlan plan_start(const Route& route, const Findings& found) {
  const std::int64_t offset = found.committed.next;
  const std::optional<Bookmark> bookmark = offset < 0 ? std::nullopt : Bookmark::parse(found.committed.metadata);
  StartPlan plan{.offset = offset < found.input.start || offset > found.input.end ? found.input.start : offset};

  if (bookmark && is_whole(*bookmark, route, found.changelog)) {
    plan.bookmark = *bookmark;
    if (found.local && can_catch_up(*found.local, *bookmark, route, found.now_s)) plan.kept = found.local;
    plan.gap = bookmark->partitions == route.partitions ? input_gap(route, found)
                                                        : fmt::format("the partition count has changed from {} to {}",
                                                                      bookmark->partitions, route.partitions);
  } else {
    plan.is_new = true;
    plan.bookmark = {
        .lineage = random_id(), .changelog_start = found.changelog.end, .changelog_end = found.changelog.end};
    if (bookmark) {
      plan.gap = fmt::format("{} has lost records", route.changelog.topic);
    } else if (found.local || found.changelog.end > 0) {
      plan.gap =
          offset < 0
              ? "the group has state for it but no offset: that expired or was deleted, or the topic was made again"
              : "the group's offset was set by another program";
    } else if (offset >= 0) {
      plan.gap = input_gap(route, found);
    }
  }
  plan.bookmark.partitions = route.partitions;
  return plan;
}

}  // namespace detoast::kafka
