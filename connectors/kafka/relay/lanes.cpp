#include "connectors/kafka/relay/lanes.h"

#include <algorithm>
#include <utility>

namespace detoast::kafka {

Lane& Lanes::add(const Partition& partition, const std::shared_ptr<const Route>& route, std::int64_t offset,
                 const Bookmark& bookmark) {
  Lane& lane = lanes_.try_emplace(partition, partition, route, offset, bookmark).first->second;
  by_scope_[lane.scope] = &lane;
  return lane;
}

void Lanes::start_fetching() {
  std::vector<Offset> offsets;
  for (const auto& [partition, lane] : lanes_) offsets.push_back({partition, lane.fetch_start});
  consumer_.assign(offsets);
}

void Lanes::close() {
  for (auto& [partition, lane] : lanes_) set_paused(lane, false);
  consumer_.release();
  holding_.clear();
  by_scope_.clear();
  recent_ = nullptr;
  lanes_.clear();
}

Lane* Lanes::find(std::string_view topic, std::int32_t partition) {
  if (recent_ != nullptr && recent_->input.number == partition && recent_->input.topic == topic) return recent_;
  const auto found = lanes_.find({std::string(topic), partition});
  return recent_ = found == lanes_.end() ? nullptr : &found->second;
}

Lane* Lanes::of_scope(std::string_view scope) {
  const auto found = by_scope_.find(scope);
  return found == by_scope_.end() ? nullptr : found->second;
}

std::vector<std::string> Lanes::scopes() const {
  std::vector<std::string> scopes;
  for (const auto& [partition, lane] : lanes_) scopes.push_back(lane.scope);
  return scopes;
}

void Lanes::wait(const Item& item, std::string_view handoff) {
  Lane* const lane = InputRecord::of(item).lane;
  lane->wait(item, handoff);
  if (std::ranges::find(holding_, lane) == holding_.end()) holding_.push_back(lane);
}

void Lanes::resume(std::string_view handoff) {
  for (Lane* lane : holding_) {
    if (lane->is_waiting() && lane->bookmark.wait->handoff == handoff) lane->end_wait(false);
  }
}

// A pause drops what was fetched ahead, so it is the last resort.
void Lanes::pace() {
  std::size_t total_bytes = 0;
  for (const Lane* lane : holding_) total_bytes += lane->held.size_bytes();
  for (Lane* lane : holding_) {
    const std::size_t share_bytes = held_bytes_ / holding_.size();
    if (lane->held.size_bytes() <= share_bytes / 2) set_paused(*lane, false);
    if (lane->held.size_bytes() > share_bytes && total_bytes > held_bytes_) set_paused(*lane, true);
  }
  std::erase_if(holding_, [](Lane* lane) {
    if (!lane->held.empty()) return false;
    lane->held = {};
    return true;
  });
}

void Lanes::set_paused(Lane& lane, bool paused) {
  if (lane.is_paused != paused) consumer_.set_paused(lane.input, paused);
  lane.is_paused = paused;
}

void Lanes::begin_commit(Producer& producer, const Destination* shared) {
  std::vector<Committed> changed;
  for (auto& [partition, lane] : lanes_) {
    const std::string changelog = std::exchange(lane.has_logged, false) ? lane.route->changelog.topic : "";
    if (std::exchange(lane.is_dirty, false) || !changelog.empty())
      changed.push_back({partition, lane.next_offset, lane.bookmark, changelog});
  }
  if (changed.empty()) return;
  committing_ = std::make_shared<std::vector<Committed>>(std::move(changed));
  // The bookmarks are complete only once the records have their offsets.
  const auto complete = [&producer, lanes = committing_, handoffs = shared != nullptr ? shared->topic : ""] {
    std::vector<Offset> offsets;
    for (auto& [input, next_offset, bookmark, changelog] : *lanes) {
      if (!changelog.empty()) bookmark.changelog_end = producer.end_of(changelog, input.number);
      if (!handoffs.empty()) bookmark.handoffs_end = producer.end_of(handoffs, 0);
      offsets.push_back({input, next_offset, bookmark.text()});
    }
    return offsets;
  };
  producer.begin_commit(complete, generation_);
}

void Lanes::end_commit(Changes& changes) {
  const std::shared_ptr<std::vector<Committed>> lanes = std::move(committing_);
  if (!lanes) return;
  for (const Committed& committed : *lanes) {
    Lane& lane = lanes_.at(committed.input);
    lane.bookmark.changelog_end = committed.bookmark.changelog_end;
    lane.bookmark.handoffs_end = committed.bookmark.handoffs_end;
    if (!committed.changelog.empty()) lane.stage_mark(changes);
  }
}

}  // namespace detoast::kafka
