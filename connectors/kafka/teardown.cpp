#include "connectors/kafka/teardown.h"

#include <fmt/core.h>

#include <algorithm>

#include "connectors/kafka/client/kafka_options.h"
#include "connectors/kafka/relay/topic_names.h"
#include "connectors/kafka/sink/progress_topic.h"
#include "detoast/error.h"

namespace detoast::kafka {
namespace {

struct Session {
  Session(Properties given, const std::set<std::string>& ledger, const StopFlag& stop)
      : made(ledger), properties(std::move(given)), cluster({properties, stop}, "detoast-teardown") {
    cluster.connect(true);
    const auto has = [&](const std::string& prefix) {
      return std::ranges::any_of(made, [&](const std::string& entry) { return entry.starts_with(prefix); });
    };
    if (!has("topic ") || has(cluster.ledger_entry({}))) return;
    throw Error(ErrorKind::usage, "the brokers are not those on which this pipeline made its topics",
                "Give the ones that it uses");
  }

  bool has_made(const std::string& topic) { return made.contains(cluster.ledger_entry(topic)); }

  std::set<std::string> made;
  Properties properties;
  Cluster cluster;
};

Removal topic_removal(const std::shared_ptr<Session>& session, const std::string& topic) {
  Removal removal{"the topic " + topic};
  removal.why_it_stays = std::string(no_note) + "; another instance's may have";
  if (session->has_made(topic)) removal.remove = [session, topic] { session->cluster.remove(topic); };
  return removal;
}

// An instance that has stopped stays a member for its session's timeout.
void remove_offsets(Cluster& cluster, const std::string& group, std::span<const Partition> partitions,
                    const StopFlag& stop) {
  for (int left = 30; !cluster.remove_offsets(group, partitions); --left) {
    if (left == 0)
      throw Error(ErrorKind::failed, fmt::format("the group {} still has members", group),
                  "Stop all of its instances first");
    stop.sleep(std::chrono::milliseconds(500));
  }
}

// Relays of other topics may have the same group. An input's offsets go with its changelog, since either is useless
// alone.
std::vector<Removal> relay_removals(const Properties& properties, const std::string& group,
                                    const std::set<std::string>& made, const StopFlag& stop) {
  const auto session = std::make_shared<Session>(properties, made, stop);
  const TopicNames names({}, group, ".enriched", {});
  const std::map<std::string, TopicShape> topics = session->cluster.topics();
  std::vector<Removal> removals;
  for (const auto& [input, shape] : topics) {
    const std::string changelog = names.changelog(input);
    if (!topics.contains(changelog) || !session->has_made(changelog)) continue;
    const std::vector<Partition> partitions = partitions_of(input, shape.partitions);
    removals.push_back({fmt::format("the offsets of the group {} on {}", group, input)});
    removals.back().remove = [session, group, partitions, &stop] {
      remove_offsets(session->cluster, group, partitions, stop);
    };
  }
  for (const auto& [topic, shape] : topics) {
    if (topic.starts_with(names.changelog({}))) removals.push_back(topic_removal(session, topic));
  }
  if (!topics.contains(names.shared())) return removals;
  const bool is_last = std::ranges::all_of(removals, [](const Removal& removal) { return bool(removal.remove); });
  removals.push_back(is_last ? topic_removal(session, names.shared())
                             : Removal{"the topic " + names.shared(), {}, "the group's other changelogs need it"});
  return removals;
}

std::vector<Removal> capture_removals(const Properties& properties, const std::string& pipeline,
                                      const std::set<std::string>& made, const StopFlag& stop) {
  const auto session = std::make_shared<Session>(properties, made, stop);
  const std::string topic = ProgressTopic::name_of(pipeline);
  if (!session->cluster.topics().contains(topic)) return {};
  return {topic_removal(session, topic)};
}

std::optional<Properties> properties_to_reach(Teardown& teardown, const std::string& what) {
  const Arguments& arguments = teardown.arguments;
  const std::string sink = arguments.text("sink");
  const std::string brokers = arguments.has("brokers") ? arguments.text("brokers")
                              : is_kafka_url(sink)     ? brokers_in(sink)
                                                       : "";
  if (brokers.empty() && !arguments.has("kafka-config") && !teardown.can_reach("brokers", what)) return std::nullopt;
  return kafka_properties(arguments, brokers, Error(ErrorKind::usage, "--brokers LIST is missing"));
}

}  // namespace

void find_relay_removals(const std::string& group, Teardown& teardown) {
  if (const auto properties = properties_to_reach(teardown, "the group and its internal topics"))
    teardown.add(relay_removals(*properties, group, teardown.made, teardown.stop));
}

void find_sink_removals(const std::string& pipeline, Teardown& teardown) {
  if (const auto properties = properties_to_reach(teardown, "the topic of the position"))
    teardown.add(capture_removals(*properties, pipeline, teardown.made, teardown.stop));
}

}  // namespace detoast::kafka
