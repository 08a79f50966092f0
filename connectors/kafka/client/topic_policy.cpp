#include "connectors/kafka/client/topic_policy.h"

#include <fmt/core.h>

#include "connectors/kafka/client/outgoing.h"
#include "processor/base/joined.h"

namespace detoast::kafka {
namespace {

// Hosted clusters ask for it.
constexpr std::int32_t usual_replicas = 3;

Properties preferences_of(const TopicWish& wish) {
  Properties preferred = wish.preferred;
  preferred.try_emplace("max.message.bytes", std::to_string(max_record_bytes));
  std::erase_if(preferred, [&](const auto& entry) { return wish.needed.contains(entry.first); });
  return preferred;
}

/// The wanted value, then those that could stand in for it, the nearest first.
std::vector<std::string> candidates(const std::string& name, const std::string& wanted) {
  std::vector<std::string> values{wanted};
  const std::int64_t wanted_bytes = std::strtoll(wanted.c_str(), nullptr, 10);
  const auto add = [&](std::initializer_list<std::int64_t> sizes_mib, bool are_below) {
    for (const std::int64_t mib : sizes_mib) {
      const std::int64_t bytes = mib * 1024 * 1024;
      if (are_below ? bytes < wanted_bytes : bytes > wanted_bytes) values.push_back(std::to_string(bytes));
    }
  };
  if (name == "max.message.bytes") add({64, 32, 20, 16, 10, 8, 4, 2}, true);
  if (name == "segment.bytes") add({16, 50, 100, 256}, false);
  return values;
}

}  // namespace

Grant TopicPolicy::bargain(const TopicWish& wish) {
  Grant grant{{wish.name, wish.shape, wish.needed}};
  std::vector<std::string> concessions;
  if (const std::optional<Refusal> refusal = validate(grant.topic)) {
    grant.topic.shape.replicas = usual_replicas;
    if (wish.needs_its_replicas || !refusal->is_about_settings || validate(grant.topic))
      return {{wish.name}, {}, refusal->error};
    concessions.push_back(fmt::format("{} replicas", usual_replicas));
  }
  for (const auto& [name, wanted] : preferences_of(wish)) {
    Properties& settings = grant.topic.settings;
    for (const std::string& value : candidates(name, wanted)) {
      settings[name] = value;
      const std::optional<Refusal> refusal = validate(grant.topic);
      if (!refusal) break;
      if (!refusal->is_about_settings) return {{wish.name}, {}, refusal->error};
      settings.erase(name);
    }
    if (!settings.contains(name)) {
      concessions.push_back(fmt::format("the default {} in place of {}", name, wanted));
    } else if (settings[name] != wanted) {
      concessions.push_back(fmt::format("{}={} in place of {}", name, settings[name], wanted));
    }
  }
  grant.concessions = joined(concessions, ", ");
  return grant;
}

std::vector<Grant> TopicPolicy::create(std::span<const TopicWish> wishes, bool only_validates) {
  std::vector<NewTopic> topics;
  for (const TopicWish& wish : wishes)
    topics.emplace_back(wish.name, wish.shape, wish.needed).settings.merge(preferences_of(wish));
  const std::vector<std::optional<Refusal>> refusals = cluster_.create(topics, only_validates);

  std::vector<Grant> grants;
  std::vector<std::size_t> bargained;
  for (std::size_t i = 0; i < wishes.size(); ++i) {
    Grant& grant = grants.emplace_back(std::move(topics[i]));
    const std::optional<Refusal>& refusal = refusals[i];
    if (refusal) grant.refusal = refusal->error;
    if (!refusal || !refusal->is_about_settings) continue;
    const TopicWish& wish = wishes[i];
    const std::tuple kind(wish.shape.partitions, wish.shape.replicas, wish.needed, wish.preferred);
    grant = bargains_.contains(kind) ? bargains_.at(kind) : bargain(wish);
    if (grant.refusal) continue;
    bargains_[kind] = grant;
    grant.topic.name = wish.name;
    bargained.push_back(i);
  }

  topics.clear();
  for (const std::size_t i : bargained) topics.push_back(grants[i].topic);
  auto next = bargained.begin();
  for (const std::optional<Refusal>& refusal : cluster_.create(topics, only_validates)) {
    Grant& grant = grants[*next++];
    if (refusal) grant.refusal = refusal->error;
  }
  return grants;
}

}  // namespace detoast::kafka
