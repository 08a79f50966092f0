#pragma once

#include "connectors/kafka/client/cluster.h"
#include "connectors/kafka/client/outgoing.h"

namespace detoast::kafka {

inline constexpr std::size_t max_topic_name_bytes = 249;

/// A topic that can be written to.
struct OpenedTopic {
  Destination destination;
  TopicSettings settings;
};

/// Creates the topic, with a large record limit unless `settings` has one, if it is not among the `existing` ones.
OpenedTopic open_topic(Cluster& cluster, const std::map<std::string, TopicShape>& existing, const std::string& topic,
                       TopicShape shape, Properties settings);

/// Throws ErrorKind::usage for a name that Kafka would refuse. `option` is where it was given.
void check_topic_name(const std::string& name, std::string_view option, const std::string& fix = {});
bool is_legal_in_topic(char c);

}  // namespace detoast::kafka
