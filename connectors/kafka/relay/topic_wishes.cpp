#include "connectors/kafka/relay/topic_wishes.h"

#include <algorithm>

#include "processor/stage/state/expiry.h"

namespace detoast::kafka {
namespace {

const std::string week_ms = std::to_string(retention_s * 1000);

}  // namespace

// The input's own settings, but for those that would change, refuse or drop a copy of its records. Whole rows are
// larger, so the input's retention.bytes would keep fewer of them.
TopicWish output_wish(const TopicNames& names, const InputTopic& input) {
  Properties settings = input.settings.own;
  for (const char* name : {"follower.replication.throttled.replicas", "leader.replication.throttled.replicas",
                           "message.timestamp.difference.max.ms", "retention.bytes"}) {
    settings.erase(name);
  }
  if (input.settings.number("message.timestamp.before.max.ms", INT64_MAX) < INT64_MAX)
    settings["message.timestamp.before.max.ms"] = std::to_string(INT64_MAX);
  const std::int64_t limit = std::max<std::int64_t>(input.settings.number("max.message.bytes", 0), max_record_bytes);
  settings["max.message.bytes"] = std::to_string(limit);
  if (input.settings.number("segment.bytes", limit) < limit) settings["segment.bytes"] = std::to_string(limit);
  settings["message.timestamp.type"] = "CreateTime";
  Properties needed;
  if (settings.contains("cleanup.policy")) needed.insert(settings.extract("cleanup.policy"));
  return {names.output(input.name), input.shape, std::move(needed), std::move(settings)};
}

// Only closed segments are compacted.
TopicWish changelog_wish(const TopicNames& names, const InputTopic& input) {
  TopicWish wish{names.changelog(input.name),
                 input.shape,
                 {{"cleanup.policy", "compact"}},
                 {{"delete.retention.ms", week_ms}, {"segment.bytes", std::to_string(4 * max_record_bytes)}}};
  ask_for_durability(wish, input.shape.replicas, input.settings.own);
  return wish;
}

std::vector<TopicWish> shared_wishes(const TopicNames& names, std::span<const InputTopic> inputs) {
  std::vector<TopicWish> wishes{
      {names.shared(), {1}, {{"cleanup.policy", "delete"}}, {{"retention.ms", week_ms}, {"retention.bytes", "-1"}}}};
  if (!names.dead_letters().empty()) wishes.push_back(dead_letter_wish(names.dead_letters()));
  const auto model = std::ranges::max_element(inputs, {}, [](const InputTopic& input) {
    return std::pair(input.shape.replicas, input.settings.number("min.insync.replicas", 1));
  });
  if (model == inputs.end()) return wishes;
  for (TopicWish& wish : wishes) ask_for_durability(wish, model->shape.replicas, model->settings.own);
  return wishes;
}

}  // namespace detoast::kafka
