#pragma once

#include <string>

#include "connectors/kafka/relay/lanes.h"
#include "connectors/kafka/relay/options.h"
#include "connectors/kafka/relay/shared_topic.h"

namespace detoast::kafka {

/// A relay's Kafka clients and all that depends on them. Any Kafka error ends the session, and the next starts as after
/// a crash.
struct Session {
  /// Connects, makes the topics, and fences any earlier session of this state folder. It has not joined the group yet.
  /// `is_first` makes a refused login an error of the configuration.
  Session(const RelayOptions& relay, Store& state, Pace& pace, const StopFlag& stop, bool is_first);

  const RelayOptions& options;
  Store& store;
  const Access access;
  Cluster cluster;
  Routes routes;
  const std::string id;
  Producer producer;
  Consumer consumer;
  SharedTopic shared;
  Lanes lanes;
};

}  // namespace detoast::kafka
