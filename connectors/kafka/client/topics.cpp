#include "connectors/kafka/client/topics.h"

#include <fmt/core.h>

#include <algorithm>

#include "detoast/error.h"
#include "processor/base/log.h"

namespace detoast::kafka {

OpenedTopic open_topic(Cluster& cluster, const std::map<std::string, TopicShape>& existing, const std::string& topic,
                       TopicShape shape, Properties settings) {
  OpenedTopic opened{.destination = {topic}};
  const std::string& wanted_limit =
      settings.try_emplace("max.message.bytes", std::to_string(max_record_bytes)).first->second;
  if (const auto found = existing.find(topic); found != existing.end()) {
    opened.destination.partitions = found->second.partitions;
  } else {
    opened.destination.partitions = cluster.create(topic, shape, settings);
  }
  opened.settings = cluster.settings(topic);
  const std::int64_t limit = opened.settings.number("max.message.bytes", max_record_bytes);
  const auto max_bytes = static_cast<std::size_t>(std::min(limit, opened.settings.number("segment.bytes", limit)));
  opened.destination.max_bytes = max_bytes;
  opened.destination.needs_key = opened.settings.has_policy("compact");
  if (max_bytes < std::min<std::size_t>(std::stoull(wanted_limit), max_record_bytes)) {
    log::warn_once(fmt::format("{} takes records of at most {} bytes; for larger rows, raise its max.message.bytes",
                               topic, max_bytes));
  }
  return opened;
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
