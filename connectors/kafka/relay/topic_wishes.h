#pragma once

// The topics that a relay writes, as it would have them.

#include "connectors/kafka/client/topics.h"
#include "connectors/kafka/relay/topic_names.h"

namespace detoast::kafka {

struct InputTopic {
  std::string name;
  TopicShape shape;
  TopicSettings settings;
};

TopicWish output_wish(const TopicNames& names, const InputTopic& input);
TopicWish changelog_wish(const TopicNames& names, const InputTopic& input);
/// The topic of the hand-offs, then that of the dead letters if there is one. They are as durable as the input that is
/// most so.
std::vector<TopicWish> shared_wishes(const TopicNames& names, std::span<const InputTopic> inputs);

}  // namespace detoast::kafka
