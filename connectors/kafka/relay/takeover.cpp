#include "connectors/kafka/relay/takeover.h"

#include <fmt/core.h>

#include "detoast/error.h"
#include "processor/base/codes.h"
#include "processor/base/log.h"
#include "processor/stage/state/keys.h"

namespace detoast::kafka {
namespace {

constexpr std::chrono::milliseconds offsets_wait{1000};

}  // namespace

Takeover::Takeover(Session& session, std::vector<Partition> partitions)
    : session_(session), partitions_(std::move(partitions)) {
  const auto& routes = session.routes.all();
  std::erase_if(partitions_, [&](const Partition& partition) { return !routes.contains(partition.topic); });
  for (const Partition& partition : partitions_) {
    if (partition.number >= routes.at(partition.topic)->partitions) {
      throw Error(ErrorKind::transient, fmt::format("the partition count of {} has changed", partition.topic));
    }
  }
}

bool Takeover::step(std::chrono::milliseconds wait) {
  if (!has_lanes_ && !open_lanes()) return false;
  if (restore_ && !restore_->step(wait)) return false;
  restore_.reset();
  // Without the earlier owner's hand-offs, a delete that comes again would replace its own with an empty one.
  if (session_.shared.position() < shared_end_) session_.shared.read(wait);
  if (session_.shared.position() < shared_end_) return false;
  finish();
  return true;
}

const char* Takeover::awaited() const {
  return !has_lanes_ ? "the group's offsets, which another instance's open transaction can hold back"
         : restore_  ? "the rest of the changelog"
                     : "the rest of the hand-offs";
}

std::int64_t Takeover::progress() const { return session_.shared.position() - (restore_ ? restore_->remaining() : 0); }

bool Takeover::open_lanes() {
  std::optional<std::vector<Offset>> committed = session_.consumer.committed(partitions_, offsets_wait);
  if (!committed) {
    session_.access.stop.sleep(std::chrono::milliseconds(10));
    return false;
  }
  shared_end_ = session_.shared.end();
  std::map<Partition, Restore::Task> tasks;
  for (const Findings& found : inspect(std::move(*committed))) open_lane(found, tasks);
  if (!tasks.empty()) {
    const ConsumerOptions reader{.group = session_.options.names.group(), .queue_bytes = session_.options.queue_bytes};
    restore_.emplace(session_.access, reader, session_.store, std::move(tasks));
  }
  return has_lanes_ = true;
}

std::vector<Findings> Takeover::inspect(std::vector<Offset> committed) {
  std::vector<Partition> both = partitions_;
  for (const Partition& input : partitions_)
    both.push_back({session_.options.names.changelog(input.topic), input.number});
  const std::vector<std::int64_t> starts = session_.cluster.starts(both);
  const std::vector<std::int64_t> ends = session_.cluster.ends(both);
  std::vector<Findings> findings;
  for (std::size_t input = 0, changelog = partitions_.size(); input < partitions_.size(); ++input, ++changelog) {
    findings.push_back({.committed = std::move(committed[input]),
                        .input = {starts[input], ends[input]},
                        .changelog = {starts[changelog], ends[changelog]},
                        .local = LocalMark::load(session_.store, scope_of(partitions_[input])),
                        .now_s = now_s()});
  }
  return findings;
}

void Takeover::open_lane(const Findings& found, std::map<Partition, Restore::Task>& tasks) {
  const Partition& partition = found.committed.partition;
  const std::shared_ptr<const Route>& route = session_.routes.all().at(partition.topic);
  const StartPlan plan = plan_start(*route, found);
  if (!plan.gap.empty()) {
    const std::string cause = fmt::format("there is a gap in {}: {}", to_string(partition), plan.gap);
    if (!session_.options.accept_gap) {
      throw Error(ErrorKind::failed, cause,
                  fmt::format("To forget the values stored for it and go on at offset {}, run once with --accept-gap",
                              plan.offset))
          .coded(codes::gap);
    }
    log::warn(fmt::format("{}; forgetting its values and going on at offset {}", cause, plan.offset));
  }

  Lane& lane = session_.lanes.add(partition, route, plan.offset, plan.bookmark);
  // What compaction took from the start is a hole like any other.
  if (!plan.is_new && plan.gap.empty()) lane.next_offset = lane.read_offset = found.committed.next;
  Bookmark& bookmark = lane.bookmark;
  if (plan.is_new) bookmark.forgets_end = shared_end_;
  // A new lineage is committed before it has a changelog record, so that a changelog without an offset is a gap.
  lane.is_dirty = plan.is_new;
  if (std::max(bookmark.handoffs_end, bookmark.forgets_end) > shared_end_) {
    // The shared topic was made again.
    bookmark.handoffs_end = bookmark.forgets_end = 0;
    lane.is_dirty = plan.is_new || plan.gap.empty();
  }
  // The new offset is committed with the forgetting, and not before.
  if (!plan.is_new && !plan.gap.empty()) lane.forgets.push_back({.forgets_end = bookmark.forgets_end});

  if (found.local && !plan.kept) session_.store.erase_all(scope_prefix(lane.scope));
  const LocalMark mark = plan.kept.value_or(LocalMark{bookmark.lineage, bookmark.changelog_start, found.now_s});
  if (mark.changelog_end < bookmark.changelog_end) {
    tasks[{route->changelog.topic, partition.number}] = {lane.scope, mark, bookmark.changelog_end};
  }
  session_.producer.prepare(route->output);
  session_.producer.prepare(route->changelog);
}

void Takeover::finish() {
  session_.lanes.begin_commit(session_.producer, nullptr);
  session_.producer.await_commit();
  Changes marks;
  session_.lanes.end_commit(marks);
  for (const auto& [partition, lane] : session_.lanes.all()) lane.stage_mark(marks);
  session_.store.commit_apart(marks);
  session_.lanes.start_fetching();
}

}  // namespace detoast::kafka
