#include "connectors/kafka/removals.h"

#include <fmt/core.h>

#include <algorithm>

#include "connectors/kafka/progress_topic.h"
#include "connectors/kafka/relay/topic_names.h"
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

  std::set<std::string> made;
  Properties properties;
  Cluster cluster;
};

void add_topics(const std::shared_ptr<Session>& session, const std::function<bool(const std::string&)>& is_ours,
                std::vector<Removal>& removals) {
  for (const auto& entry : session->cluster.topics()) {
    const std::string& topic = entry.first;
    if (!is_ours(topic)) continue;
    Removal& removal = removals.emplace_back(Removal{"the topic " + topic});
    removal.why_it_stays = "this state has no note of having made it; another instance's may have";
    if (session->made.contains(session->cluster.ledger_entry(topic)))
      removal.remove = [session, name = entry.first] { session->cluster.remove(name); };
  }
}

// An instance that has stopped stays a member for its session's timeout.
void remove_group(Cluster& cluster, const std::string& group, const StopFlag& stop) {
  for (int left = 30; !cluster.remove_group(group); --left) {
    if (left == 0)
      throw Error(ErrorKind::failed, fmt::format("the group {} still has members", group),
                  "Stop all of its instances first");
    stop.sleep(std::chrono::milliseconds(500));
  }
}

}  // namespace

std::vector<Removal> relay_removals(const Properties& properties, const std::string& group,
                                    const std::set<std::string>& made, const StopFlag& stop) {
  const auto session = std::make_shared<Session>(properties, made, stop);
  std::vector<Removal> removals;
  removals.push_back(
      {"the offsets of the group " + group, [session, group, &stop] { remove_group(session->cluster, group, stop); }});
  const TopicNames names({}, group, ".enriched", {});
  add_topics(
      session,
      [&](const std::string& topic) { return topic == names.shared() || topic.starts_with(names.changelog({})); },
      removals);
  return removals;
}

std::vector<Removal> capture_removals(const Properties& properties, const std::string& pipeline,
                                      const std::set<std::string>& made, const StopFlag& stop) {
  std::vector<Removal> removals;
  add_topics(
      std::make_shared<Session>(properties, made, stop),
      [&](const std::string& topic) { return topic == ProgressTopic::name_of(pipeline); }, removals);
  return removals;
}

}  // namespace detoast::kafka
