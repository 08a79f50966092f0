#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "connectors/kafka/relay/options.h"
#include "connectors/kafka/relay/topic_wishes.h"

namespace detoast::kafka {

/// An input topic and the two that are written for it.
struct Route {
  std::int32_t partitions = 0;
  Destination output;
  Destination changelog;
  /// Whether retention can take records from the start. Compaction moves the start too, but is no gap.
  bool input_expires = true;
  bool changelog_expires = false;
  /// How long the changelog remembers that a key was erased.
  std::int64_t tombstones_kept_s = 0;
  /// The most of a value that a record of the changelog, or a hand-off, has room for.
  std::size_t max_stored_bytes = SIZE_MAX;
};

/// Finds the input topics, and creates or checks those that the relay writes.
class Routes {
 public:
  Routes(Cluster& cluster, const RelayOptions& options) : cluster_(cluster), options_(options), opener_(cluster) {}

  /// Looks for inputs that have come or gone. Throws ErrorKind::transient if one has changed its partition count, so
  /// that the checks of a start see that.
  void refresh();

  /// By input topic.
  const std::map<std::string, std::shared_ptr<const Route>, std::less<>>& all() const { return routes_; }
  const Destination& shared() const { return shared_; }
  const Destination& dead_letters() const { return dead_letters_; }

 private:
  void check_history(const InputTopic& input) const;
  Route make_route(const InputTopic& input, const OpenedTopic& output, OpenedTopic changelog);

  Cluster& cluster_;
  const RelayOptions& options_;
  TopicOpener opener_;
  std::map<std::string, std::shared_ptr<const Route>, std::less<>> routes_;
  Destination shared_;
  Destination dead_letters_;
};

}  // namespace detoast::kafka
