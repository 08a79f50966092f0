#include "connectors/kafka/client/topics.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "detoast/error.h"
#include "processor/base/codes.h"
#include "processor/base/log.h"

namespace detoast::kafka {

void TopicOpener::create(std::span<const TopicWish> wishes) {
  std::vector<TopicWish> missing;
  std::ranges::copy_if(wishes, std::back_inserter(missing),
                       [&](const TopicWish& wish) { return !existing_.contains(wish.name); });
  std::vector<std::string> names;
  for (const Grant& grant : policy_.create(missing, false)) {
    if (grant.refusal) throw Error(*grant.refusal);
    if (!grant.concessions.empty())
      log::warn_once("the cluster's policy refuses some settings, so new topics get " + grant.concessions,
                     {codes::topic_refused});
    names.push_back(grant.topic.name);
  }
  std::map<std::string, TopicShape> shapes = cluster_.await(names);
  for (const std::string& name : names) existing_[name] = shapes[name];
}

std::vector<OpenedTopic> TopicOpener::open(std::span<const TopicWish> wishes) {
  create(wishes);
  std::vector<std::string> names(wishes.size());
  std::ranges::transform(wishes, names.begin(), &TopicWish::name);
  std::vector<OpenedTopic> opened;
  std::map<std::size_t, std::vector<std::string>> narrow;
  for (TopicSettings& settings : cluster_.settings(names)) {
    const TopicWish& wish = wishes[opened.size()];
    const std::int64_t limit = settings.number("max.message.bytes", max_record_bytes);
    const auto max_bytes = static_cast<std::size_t>(std::min(limit, settings.number("segment.bytes", limit)));
    const TopicSettings wanted{wish.needed.contains("max.message.bytes") ? wish.needed : wish.preferred};
    if (std::cmp_less(max_bytes,
                      std::min<std::int64_t>(wanted.number("max.message.bytes", INT64_MAX), max_record_bytes)))
      narrow[max_bytes].push_back(wish.name);
    const bool needs_key = settings.has_policy("compact");
    opened.push_back({{wish.name, existing_.at(wish.name).partitions, max_bytes, needs_key}, std::move(settings)});
  }
  for (const auto& [max_bytes, topics] : narrow) {
    log::warn_once(fmt::format("{} takes records of at most {} bytes{}; for larger rows, raise its max.message.bytes",
                               topics.front(), max_bytes,
                               topics.size() > 1 ? fmt::format(", as do {} more", topics.size() - 1) : ""));
  }
  return opened;
}

void ask_for_durability(TopicWish& wish, std::int32_t replicas, const Properties& settings) {
  wish.shape.replicas = replicas;
  for (const char* name : {"min.insync.replicas", "unclean.leader.election.enable"}) {
    if (const auto found = settings.find(name); found != settings.end()) wish.preferred[name] = found->second;
  }
}

std::string weakness_of(TopicShape shape, const TopicSettings& settings, TopicShape other_shape,
                        const TopicSettings& other) {
  if (shape.replicas < other_shape.replicas)
    return fmt::format("its replication.factor is {}, not {}", shape.replicas, other_shape.replicas);
  const std::int64_t own = settings.number("min.insync.replicas", 1);
  const std::int64_t wanted = other.number("min.insync.replicas", 1);
  return own < wanted ? fmt::format("its min.insync.replicas is {}, not {}", own, wanted) : "";
}

TopicWish dead_letter_wish(const std::string& name) {
  return {name, {1}, {{"cleanup.policy", "delete"}}, {{"retention.ms", "-1"}}};
}

bool is_legal_in_topic(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '.' || c == '_' || c == '-';
}

void check_topic_name(const std::string& name, std::string_view option, const std::string& fix) {
  if (name.size() <= max_topic_name_bytes && std::ranges::all_of(name, is_legal_in_topic)) return;
  throw Error(
      ErrorKind::usage,
      fmt::format("{} must be at most {} letters, digits, dots, dashes and underscores", option, max_topic_name_bytes),
      fix);
}

}  // namespace detoast::kafka
