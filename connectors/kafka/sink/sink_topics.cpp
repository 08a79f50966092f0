#include "connectors/kafka/sink/sink_topics.h"

#include <fmt/core.h>

#include <algorithm>

#include "connectors/kafka/sink/progress_topic.h"
#include "formats/debezium/settings/capture_settings.h"

namespace detoast::kafka {

SinkTopics::SinkTopics(const CapturePlan& plan, std::string dead_letter_topic)
    : plan_(plan), dead_letter_topic_(std::move(dead_letter_topic)) {
  for (const PlannedTable& table : plan.tables) {
    const std::string& topic = table.topic;
    if (topic.empty() || table.is_parked || tables_.emplace(topic, table.identity.label).second || !table.has_own_topic)
      continue;
    throw Error(ErrorKind::usage,
                fmt::format("{} and {} would share the topic {}, and so their keys", tables_[topic],
                            table.identity.label, topic),
                "Rename one, or capture it with another --slot and --topic-prefix");
  }
}

TopicWish SinkTopics::wish(const std::string& topic) const {
  if (topic == dead_letter_topic_)
    throw Error(ErrorKind::usage, "--dead-letter is the topic of a table", "Give it another name");
  check_topic_name(topic, fmt::format("the topic {:.300}", topic), "Check the prefix and the routes");
  const auto rule =
      std::ranges::find_if(plan_.topic_rules, [&](const TopicRule& one) { return one.applies_to(topic); });
  if (rule == plan_.topic_rules.end()) return {topic, {-1}};
  return {topic,
          {rule->partitions, rule->replicas},
          {rule->settings.begin(), rule->settings.end()},
          {},
          rule->replicas > 0};
}

std::string SinkTopics::name_for_row(std::string_view destination) const {
  std::string name;
  for (const char c : destination) c == '$' && plan_.is_for_eventuate ? name += "_DLR_" : name += c;
  check_topic_name(name, "the row's topic");
  if (name.starts_with("__") || name.starts_with(internal_prefix) || name == dead_letter_topic_)
    throw unroutable("the row's topic is one of Kafka's or detoast's own");
  return name;
}

std::vector<TopicWish> SinkTopics::wishes() const {
  std::vector<TopicWish> all{ProgressTopic::wish(plan_.pipeline)};
  if (!dead_letter_topic_.empty()) all.push_back(dead_letter_wish(dead_letter_topic_));
  const std::size_t own = all.size();
  for (const auto& [topic, table] : tables_) all.push_back(wish(topic));
  const std::span<TopicWish> events = std::span(all).subspan(own);
  const auto model = std::ranges::max_element(events, {}, [](const TopicWish& one) { return one.shape.replicas; });
  for (std::size_t i = 0; i < own && model != events.end(); ++i)
    ask_for_durability(all[i], model->shape.replicas, model->needed);
  return all;
}

// librdkafka tells the topic of some errors only in their text.
void SinkTopics::blame(Error& error) const {
  if (!error.table().empty() || (error.kind() != ErrorKind::usage && error.kind() != ErrorKind::failed)) return;
  const std::string cause = error.cause();
  for (auto word = cause.begin(); word != cause.end();) {
    const auto end = std::find_if_not(word, cause.end(), is_legal_in_topic);
    if (const auto found = tables_.find(std::string_view(word, end)); found != tables_.end())
      return error.set_table(found->second);
    word = std::find_if(end, cause.end(), is_legal_in_topic);
  }
}

}  // namespace detoast::kafka
