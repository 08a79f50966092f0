#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "connectors/kafka/client/topics.h"
#include "connectors/kafka/relay/options.h"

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
};

/// Finds the input topics, and creates or checks those that the relay writes.
class Routes {
 public:
  Routes(Cluster& cluster, const RelayOptions& options) : cluster_(cluster), options_(options) {}

  /// Looks for inputs that have come or gone. Throws ErrorKind::transient if one has changed its partition count, so
  /// that the checks of a start see that.
  void refresh();

  /// By input topic.
  const std::map<std::string, std::shared_ptr<const Route>, std::less<>>& all() const { return routes_; }
  const Destination& shared() const { return shared_; }
  const Destination& dead_letters() const { return dead_letters_; }

 private:
  Route open_route(const std::string& input, TopicShape shape);
  OpenedTopic open(const std::string& topic, TopicShape shape, Properties settings);

  Cluster& cluster_;
  const RelayOptions& options_;
  std::map<std::string, TopicShape> existing_;
  std::map<std::string, std::shared_ptr<const Route>, std::less<>> routes_;
  Destination shared_;
  Destination dead_letters_;
};

}  // namespace detoast::kafka
