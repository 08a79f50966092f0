#include "connectors/kafka/relay/routes.h"

#include <fmt/core.h>

#include <algorithm>

#include "detoast/error.h"
#include "processor/base/log.h"
#include "processor/stage/state/expiry.h"

namespace detoast::kafka {
namespace {

const std::string week_ms = std::to_string(retention_s * 1000);

/// The input's own settings, but for those that would change or refuse a copy of its records.
Properties output_settings(const TopicSettings& input) {
  Properties settings = input.own;
  for (const char* name : {"follower.replication.throttled.replicas", "leader.replication.throttled.replicas",
                           "message.timestamp.difference.max.ms"}) {
    settings.erase(name);
  }
  if (input.all.contains("message.timestamp.before.max.ms") &&
      input.number("message.timestamp.before.max.ms", 0) < INT64_MAX) {
    settings["message.timestamp.before.max.ms"] = std::to_string(INT64_MAX);
  }
  const std::int64_t limit = std::max<std::int64_t>(input.number("max.message.bytes", 0), max_record_bytes);
  settings["max.message.bytes"] = std::to_string(limit);
  if (input.number("segment.bytes", limit) < limit) settings["segment.bytes"] = std::to_string(limit);
  settings["message.timestamp.type"] = "CreateTime";
  return settings;
}

}  // namespace

void Routes::refresh() {
  existing_ = cluster_.topics();
  std::erase_if(routes_, [&](const auto& route) { return !existing_.contains(route.first); });
  for (const auto& [topic, shape] : existing_) {
    if (!options_.names.is_input(topic)) continue;
    if (const auto known = routes_.find(topic); known == routes_.end()) {
      options_.found_input(topic);
      routes_[topic] = std::make_shared<Route>(open_route(topic, shape));
    } else if (known->second->partitions != shape.partitions) {
      throw Error(ErrorKind::transient, fmt::format("the partition count of {} has changed", topic));
    }
  }
  options_.names.report_missing(existing_, options_.exit_at_end);
  if (!shared_.topic.empty()) return;
  const std::int32_t replicas = routes_.empty() ? -1 : existing_[routes_.begin()->first].replicas;
  shared_ = open(options_.names.shared(), {1, replicas},
                 {{"cleanup.policy", "delete"}, {"retention.ms", week_ms}, {"retention.bytes", "-1"}})
                .destination;
  shared_.compress = false;
  if (const std::string& topic = options_.names.dead_letters(); !topic.empty()) {
    dead_letters_ = open(topic, {1, replicas}, {{"cleanup.policy", "delete"}, {"retention.ms", "-1"}}).destination;
  }
}

Route Routes::open_route(const std::string& input, TopicShape shape) {
  const TopicSettings settings = cluster_.settings(input);
  const std::string output_name = options_.names.output(input);
  const std::string changelog_name = options_.names.changelog(input);
  const bool has_grown = existing_.contains(changelog_name) && existing_[changelog_name].partitions < shape.partitions;
  if (has_grown && !options_.accept_gap) {
    throw Error(ErrorKind::failed,
                fmt::format("the partition count of {} has changed from {} to {}, so rows have moved away from their "
                            "stored values",
                            input, existing_[changelog_name].partitions, shape.partitions),
                fmt::format("Give {} {} partitions too, then run once with --accept-gap, which forgets those values",
                            output_name, shape.partitions));
  }

  if (existing_.contains(changelog_name) && !existing_.contains(output_name)) {
    log::warn(
        fmt::format("{} does not exist, though the group has read {} before. It gets only the records from here on; a "
                    "new --group starts from the first",
                    output_name, input));
  }
  const OpenedTopic output = open(output_name, shape, output_settings(settings));
  if (output.destination.partitions != shape.partitions) {
    throw Error(ErrorKind::usage,
                fmt::format("{} has {} partitions and {} has {}, so records could not keep their partition", input,
                            shape.partitions, output_name, output.destination.partitions),
                "Give both the same partition count, or choose another --suffix");
  }
  if (const auto type = output.settings.all.find("message.timestamp.type");
      type != output.settings.all.end() && type->second == "LogAppendTime") {
    log::warn_once(output_name + " has message.timestamp.type=LogAppendTime, so records lose their timestamps");
  }

  // Only closed segments are compacted.
  OpenedTopic changelog = open(changelog_name, shape,
                               {{"cleanup.policy", "compact"},
                                {"delete.retention.ms", week_ms},
                                {"segment.bytes", std::to_string(4 * max_record_bytes)}});
  if (changelog.destination.partitions < shape.partitions && has_grown) cluster_.grow(changelog_name, shape.partitions);
  changelog.destination.compress = false;
  const bool changelog_expires = changelog.settings.has_policy("delete");
  if (changelog_expires)
    log::warn_once(changelog_name + " can lose state to retention; set its cleanup.policy to compact");
  return {.partitions = shape.partitions,
          .output = output.destination,
          .changelog = changelog.destination,
          .input_expires = settings.has_policy("delete"),
          .changelog_expires = changelog_expires,
          .tombstones_kept_s = changelog.settings.number("delete.retention.ms", 0) / 1000};
}

OpenedTopic Routes::open(const std::string& topic, TopicShape shape, Properties settings) {
  return open_topic(cluster_, existing_, topic, shape, std::move(settings));
}

}  // namespace detoast::kafka
