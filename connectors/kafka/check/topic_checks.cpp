#include "connectors/kafka/check/topic_checks.h"

#include <fmt/core.h>

#include "connectors/kafka/check/topic_sample.h"
#include "connectors/kafka/client/kafka_options.h"
#include "connectors/kafka/relay/topic_wishes.h"
#include "connectors/kafka/sink/capture_sink.h"
#include "connectors/kafka/sink/sink_topics.h"
#include "connectors/kit/options/debezium_options.h"
#include "connectors/kit/options/registry_options.h"
#include "processor/base/counted.h"
#include "processor/base/report.h"

namespace detoast::kafka {
namespace {

using Existing = std::map<std::string, TopicShape>;

void report_grant(const Grant& grant, Findings& findings) {
  const std::string& topic = grant.topic.name;
  if (grant.refusal) return void(findings.attempt(topic, {}, [&] { throw Error(*grant.refusal); }));
  if (grant.concessions.empty()) return findings.pass(topic, "it will be created");
  const std::string text = "it will be created, by the cluster's policy with " + grant.concessions;
  if (grant.concessions.find("max.message.bytes") == std::string::npos) return findings.pass(topic, text);
  findings.warn(topic, text, "If a whole row can be larger than that, give --offload, or set it aside with --on-miss");
}

/// Has the brokers validate those that are missing.
void check_written(Cluster& cluster, const Existing& existing, const std::vector<TopicWish>& wishes,
                   Findings& findings) {
  std::vector<TopicWish> missing;
  std::vector<std::string> present;
  for (const TopicWish& wish : wishes) {
    if (!existing.contains(wish.name)) {
      missing.push_back(wish);
    } else if (!wish.name.starts_with(internal_prefix)) {
      present.push_back(wish.name);
    }
  }
  for (const Grant& grant : TopicPolicy(cluster).create(missing, true)) report_grant(grant, findings);
  auto topic = present.begin();
  for (const TopicSettings& settings : cluster.settings(present)) {
    const auto limit = static_cast<std::uint64_t>(settings.number("max.message.bytes", 0));
    const std::string text = fmt::format("it takes records of up to {}", size_text(limit));
    limit >= max_record_bytes ? findings.pass(*topic, text)
                              : findings.warn(*topic, text + ", and a whole row may be larger",
                                              fmt::format("Set its max.message.bytes to {}", max_record_bytes));
    ++topic;
  }
}

void check_input(Cluster& cluster, const Existing& existing, const InputTopic& input, const TopicNames& names,
                 Findings& findings) {
  const std::string output = names.output(input.name);
  if (input.settings.has_policy("compact")) {
    findings.warn(input.name, "it is compacted, so a new value can be removed before it is read, which makes a miss",
                  "Keep its min.compaction.lag.ms above the longest time that relay can be behind");
  }
  if (existing.contains(output) && existing.at(output).partitions != input.shape.partitions) {
    findings.fail(output,
                  fmt::format("it has {}, and its input {}", counted(existing.at(output).partitions, "partition"),
                              input.shape.partitions),
                  "Give both the same partition count, or choose another --suffix");
  }
  const auto changelog = existing.find(names.changelog(input.name));
  if (changelog == existing.end()) return;
  const std::string weakness =
      weakness_of(changelog->second, cluster.settings(changelog->first), input.shape, input.settings);
  if (!weakness.empty())
    findings.warn(changelog->first, "it is less durable than its input: " + weakness, "Raise that");
}

/// Calls `check` once the brokers have let us in.
template <class Check>
void with_cluster(const Arguments& arguments, const std::string& brokers, const StopFlag& stop, Findings& findings,
                  const Check& check) {
  const Properties properties = kafka_properties(
      arguments, brokers, Error(ErrorKind::usage, "--brokers LIST is missing", "See detoast check --help"));
  const Access access{properties, stop};
  findings.attempt("brokers", {}, [&] {
    Cluster cluster(access, "detoast-check");
    cluster.connect(true);
    const Existing existing = cluster.topics();
    findings.pass("brokers", fmt::format("they let us in, and show {}", counted(existing.size(), "topic")));
    check(access, cluster, existing);
  });
}

}  // namespace

void check_topics(const Arguments& arguments, const DecoderOptions& options, const CheckedSource* source,
                  const StopFlag& stop, Findings& findings) {
  const TopicNames names(arguments.texts("topic"), arguments.text("group"), arguments.text("suffix"),
                         arguments.has("sink") ? "" : arguments.text("dead-letter"));
  const std::unique_ptr<registry::Registry> schemas = open_registry(arguments, stop);
  RecordDecoder decoder(options, schemas.get());
  findings.attempt("options", {}, [&] { check_topic_options(arguments, options); });
  with_cluster(arguments, arguments.text("brokers"), stop, findings,
               [&](const Access& access, Cluster& cluster, const Existing& existing) {
                 for (const std::string& topic : names.named()) {
                   if (!existing.contains(topic))
                     findings.fail(topic, "it does not exist, or may not be read",
                                   "Check --topic, the ACLs, and that Debezium has created it");
                 }
                 bool has_input = false;
                 std::vector<InputTopic> inputs;
                 std::vector<TopicWish> written;
                 for (const auto& entry : existing) {
                   const std::string& topic = entry.first;
                   if (!names.is_input(topic)) continue;
                   has_input = true;
                   findings.attempt(topic, {}, [&] {
                     check_sample(access, cluster, partitions_of(topic, entry.second.partitions), decoder, source,
                                  options.connector.get(), findings);
                     const InputTopic& input = inputs.emplace_back(topic, entry.second, cluster.settings(topic));
                     check_input(cluster, existing, input, names, findings);
                     written.insert(written.end(), {output_wish(names, input), changelog_wish(names, input)});
                   });
                 }
                 if (!has_input && names.named().empty() && arguments.has("topic"))
                   findings.fail("brokers", "no topic matches --topic", "Check the pattern");
                 if (inputs.empty()) return;
                 std::ranges::move(shared_wishes(names, inputs), std::back_inserter(written));
                 check_written(cluster, existing, written, findings);
               });
}

void check_sink(const Arguments& arguments, const CapturePlan* plan, const StopFlag& stop, Findings& findings) {
  with_cluster(arguments, brokers_in(arguments.text("sink")), stop, findings,
               [&](const Access&, Cluster& cluster, const Existing& existing) {
                 if (plan == nullptr) return;
                 check_written(cluster, existing, SinkTopics(*plan, arguments.text("dead-letter")).wishes(), findings);
               });
  findings.attempt("sink", {}, [&] { sink_properties(arguments); });
}

}  // namespace detoast::kafka
