#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "connectors/kafka/client/cluster.h"
#include "connectors/kafka/cutover/search.h"
#include "connectors/kafka/relay/topic_names.h"

namespace detoast::kafka {

/// What becomes of a consumer group's offset on one input partition.
struct Move {
  /// Negative if the group has none. It then gets none on the output either.
  Offset input;
  Partition output;
  std::optional<Place> place;
  /// The group is at that place already.
  bool is_done = false;
};

struct CutoverPlan {
  std::vector<Move> moves;
  /// Topics that the group has offsets on, and that have no output.
  std::vector<std::string> unrelayed;
};

/// Moves a stopped consumer group from a relay's inputs to its outputs. It never changes the offsets on the inputs.
/// Every refusal is an Error that gives the fix.
class Cutover {
 public:
  /// `names` are the relay's. Both references must outlive it.
  Cutover(const Access& access, const TopicNames& names, std::string consumer_group);

  /// It only reads.
  CutoverPlan plan();
  /// Sets the offsets in one request, unless the group has run since plan().
  void carry_out(const CutoverPlan& plan);

 private:
  void require_stopped();
  /// Of the inputs that the group has read, with `input` and `output` set.
  CutoverPlan list_moves(const std::map<std::string, TopicShape>& topics);
  std::vector<Search> searches_for(const std::vector<Move*>& moves);
  Extent extent_of(const Partition& partition, std::int64_t start, std::int64_t end);
  /// Returns relay's offset. Throws unless it has relayed all that the group has read.
  std::int64_t require_relayed(const Offset& consumed, const Offset& relayed, const Extent& input,
                               const Extent& output);
  void place(Move& move, const Search& search, std::int64_t present);

  const TopicNames& names_;
  std::string group_;
  const StopFlag& stop_;
  Cluster cluster_;
  /// It reads records, and the consumer group's offsets. It never joins that group.
  Consumer consumer_;
  Consumer relay_group_;
  TraceReader reader_;
  std::map<std::string, TopicSettings> settings_;
};

}  // namespace detoast::kafka
