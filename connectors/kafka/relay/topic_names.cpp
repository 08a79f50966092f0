#include "connectors/kafka/relay/topic_names.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <regex>

#include "connectors/kafka/client/topics.h"
#include "detoast/error.h"
#include "processor/base/log.h"
#include "processor/stage/state/row_record.h"

namespace detoast::kafka {
namespace {

constexpr std::size_t max_group_bytes = 100;
constexpr std::size_t max_pattern_bytes = 1000;
constexpr std::array<std::string_view, 3> kafka_topics{"__consumer_offsets", "__share_group_state",
                                                       "__transaction_state"};

std::string short_hash(std::string_view text) { return fmt::format("{:016x}", ValueHash::of(text).low); }

std::function<bool(const std::string&)> compile(const std::string& pattern) {
  if (pattern.size() > max_pattern_bytes) {
    throw Error(ErrorKind::usage, fmt::format("a --topic pattern is longer than {} bytes", max_pattern_bytes),
                "Split it over several --topic options");
  }
  try {
    return [regex = std::regex(pattern)](const std::string& topic) { return std::regex_search(topic, regex); };
  } catch (const std::regex_error& error) {
    throw Error(ErrorKind::usage, fmt::format("--topic {} is not a regular expression: {}", pattern, error.what()));
  }
}

}  // namespace

TopicNames::TopicNames(const std::vector<std::string>& inputs, std::string group, std::string suffix,
                       std::string dead_letters)
    : group_(std::move(group)), suffix_(std::move(suffix)), dead_letters_(std::move(dead_letters)) {
  check_topic_name(suffix_, "--suffix");
  check_topic_name(dead_letters_, "--dead-letter", "For relay it names a topic");
  if (group_.size() > max_topic_name_bytes) {
    throw Error(ErrorKind::usage, fmt::format("--group must be at most {} bytes", max_topic_name_bytes));
  }
  for (const std::string& input : inputs) {
    if (input.starts_with('^')) {
      patterns_.push_back(compile(input));
      continue;
    }
    check_topic_name(input, "--topic", "Repeat it for each topic, and start a regular expression with ^");
    named_.push_back(input);
  }
  for (const std::string& input : named_) {
    const bool is_output = input.ends_with(suffix_) && is_input(input.substr(0, input.size() - suffix_.size()));
    if (is_output || input == dead_letters_ || input.starts_with(internal_prefix)) {
      throw Error(ErrorKind::usage, fmt::format("--topic {} is a topic that relay itself writes", input),
                  "Leave it out");
    }
  }
  if (dead_letters_.ends_with(suffix_) || dead_letters_.starts_with(internal_prefix)) {
    throw Error(ErrorKind::usage, "--dead-letter is named like an output or internal topic", "Give it another name");
  }
}

bool TopicNames::is_input(const std::string& topic) const {
  if (std::ranges::count(named_, topic) > 0) return true;
  if (topic.ends_with(suffix_) || topic.starts_with(internal_prefix) || topic == dead_letters_ ||
      std::ranges::count(kafka_topics, topic) > 0) {
    return false;
  }
  return std::ranges::any_of(patterns_, [&](const auto& matches) { return matches(topic); });
}

void TopicNames::report_missing(const std::map<std::string, TopicShape>& existing, bool is_fatal) const {
  const auto report = [&](const std::string& cause) {
    if (is_fatal) throw Error(ErrorKind::usage, cause, "Check --topic, and that Debezium has created it");
    log::warn_once(cause + "; waiting for it");
  };
  for (const std::string& topic : named_) {
    if (!existing.contains(topic)) report(fmt::format("the topic {} does not exist, or may not be read", topic));
  }
  if (named_.empty() && std::ranges::none_of(existing, [&](const auto& topic) { return is_input(topic.first); }))
    report("no topic matches --topic");
}

// Two groups must never share a name, and Kafka takes a.b and a_b for the same one.
std::string TopicNames::internal(const std::string& rest) const {
  std::string group = group_.substr(0, max_group_bytes);
  std::ranges::replace_if(group, [](char c) { return !is_legal_in_topic(c) || c == '.'; }, '-');
  if (group != group_) group += '-' + short_hash(group_);
  std::string name = fmt::format("{}{}.{}", internal_prefix, group, rest);
  if (name.size() <= max_topic_name_bytes) return name;
  const std::string tail = '-' + short_hash(name);
  return name.substr(0, max_topic_name_bytes - tail.size()) + tail;
}

}  // namespace detoast::kafka
