#pragma once

#include "connectors/kafka/client/outgoing.h"
#include "connectors/kafka/client/topic_policy.h"

namespace detoast::kafka {

inline constexpr std::size_t max_topic_name_bytes = 249;

/// A topic that can be written to.
struct OpenedTopic {
  Destination destination;
  TopicSettings settings;
};

/// Opens topics for writing, and creates those that are missing.
class TopicOpener {
 public:
  explicit TopicOpener(Cluster& cluster) : cluster_(cluster), policy_(cluster) {}

  /// Reads which topics exist. Call it first.
  void refresh() { existing_ = cluster_.topics(); }
  const std::map<std::string, TopicShape>& existing() const { return existing_; }

  std::vector<OpenedTopic> open(std::span<const TopicWish> wishes);
  OpenedTopic open(const TopicWish& wish) { return open({&wish, 1}).front(); }

 private:
  void create(std::span<const TopicWish> wishes);

  Cluster& cluster_;
  TopicPolicy policy_;
  std::map<std::string, TopicShape> existing_;
};

/// Asks for the replicas that a topic of this shape and these settings has, and for as many of them in step.
void ask_for_durability(TopicWish& wish, std::int32_t replicas, const Properties& settings);
/// How a topic is less durable than another; empty if it is not.
std::string weakness_of(TopicShape shape, const TopicSettings& settings, TopicShape other_shape,
                        const TopicSettings& other);
/// A topic whose records are kept until someone removes them.
TopicWish dead_letter_wish(const std::string& name);

/// Throws ErrorKind::usage for a name that Kafka would refuse. `option` is where it was given.
void check_topic_name(const std::string& name, std::string_view option, const std::string& fix = {});
bool is_legal_in_topic(char c);

}  // namespace detoast::kafka
