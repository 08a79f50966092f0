#include "connectors/kafka/relay/end_offsets.h"

namespace detoast::kafka {

EndOffsets::EndOffsets(Session& session) {
  std::vector<Partition> partitions;
  for (const auto& [topic, route] : session.routes.all()) {
    for (Partition& partition : partitions_of(topic, route->partitions)) partitions.push_back(std::move(partition));
  }
  const std::vector<std::int64_t> ends = session.consumer.ends(partitions);
  for (std::size_t i = 0; i < partitions.size(); ++i) ends_[partitions[i]] = ends[i];
}

bool EndOffsets::is_reached(Session& session) {
  using namespace std::chrono_literals;
  std::vector<Partition> remote;
  for (const auto& [partition, end] : ends_) {
    // The loop commits what this instance has handled before the run ends.
    const Lane* const lane = session.lanes.find(partition.topic, partition.number);
    if (lane != nullptr && lane->next_offset < end) return false;
    if (lane == nullptr) remote.push_back(partition);
  }
  if (remote.empty()) return true;
  if (std::chrono::steady_clock::now() < next_question_) return false;
  next_question_ = std::chrono::steady_clock::now() + 50ms;
  std::size_t reached = 0;
  for (const Offset& offset : session.cluster.committed(remote, 1s).value_or(std::vector<Offset>())) {
    if (offset.next >= ends_[offset.partition]) reached += ends_.erase(offset.partition);
  }
  return reached == remote.size();
}

}  // namespace detoast::kafka
