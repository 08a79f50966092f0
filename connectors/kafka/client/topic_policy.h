#pragma once

#include <map>
#include <tuple>

#include "connectors/kafka/client/cluster.h"

namespace detoast::kafka {

/// A topic as detoast would have it.
struct TopicWish {
  std::string name;
  TopicShape shape;
  /// What it cannot do without, or the user has asked for.
  Properties needed;
  /// What it can. Unless one of the two has max.message.bytes, it prefers max_record_bytes.
  Properties preferred;
  bool needs_its_replicas = false;
};

/// What a cluster makes of a wish.
struct Grant {
  NewTopic topic;
  /// How that differs from the wish, for the operator; empty if it does not.
  std::string concessions;
  std::optional<Error> refusal;
};

/// A cluster does not tell its policy for topics. This finds what it allows, by having it validate one setting after
/// another.
class TopicPolicy {
 public:
  explicit TopicPolicy(Cluster& cluster) : cluster_(cluster) {}

  /// Creates each topic as near to its wish as the cluster allows or, with `only_validates`, says what that would be.
  std::vector<Grant> create(std::span<const TopicWish> wishes, bool only_validates);

 private:
  Grant bargain(const TopicWish& wish);
  std::optional<Refusal> validate(const NewTopic& topic) { return cluster_.create({&topic, 1}, true).front(); }

  Cluster& cluster_;
  /// By all of a wish but its name.
  std::map<std::tuple<std::int32_t, std::int32_t, Properties, Properties>, Grant> bargains_;
};

}  // namespace detoast::kafka
