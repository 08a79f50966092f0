#include "connectors/activemq/destinations.h"

#include <algorithm>
#include <cctype>

#include "processor/model/record.h"

namespace detoast::activemq {

Destinations::Destinations(const Arguments& arguments, bool is_for_eventuate)
    : prefers_virtual_topics_(is_for_eventuate) {
  for (const std::string& text : arguments.texts("queue")) queues_.emplace_back(text);
  for (const std::string& text : arguments.texts("virtual-topic")) virtual_topics_.emplace_back(text);
}

// To the broker a comma makes a list, * and > are wildcards, ? starts options, and a colon names a kind.
std::string Destinations::address_of(std::string_view topic) const {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c >= 0x80 || c == '.' || c == '_' || c == '-' || c == '$';
  };
  if (!std::ranges::all_of(topic, is_plain))
    throw unroutable("a destination in ActiveMQ may have only letters, digits, dots, dashes, underscores and $");
  if (topic.starts_with("ActiveMQ.")) throw unroutable("the destination is one of ActiveMQ's own");
  const auto has_it = [&](const std::vector<NamePattern>& patterns) {
    return std::ranges::any_of(patterns, [&](const NamePattern& pattern) { return pattern.matches(topic); });
  };
  const bool is_queue = has_it(queues_) || (!prefers_virtual_topics_ && !has_it(virtual_topics_));
  return std::string(is_queue ? "queue://" : "topic://VirtualTopic.").append(topic);
}

}  // namespace detoast::activemq
