#include "connectors/kafka/check/topic_checks.h"

#include <fmt/core.h>

#include "connectors/kafka/check/topic_sample.h"
#include "connectors/kafka/client/kafka_options.h"
#include "connectors/kafka/client/topics.h"
#include "connectors/kafka/relay/topic_names.h"
#include "connectors/kafka/sink/capture_sink.h"
#include "connectors/kit/options/debezium_options.h"
#include "connectors/kit/options/registry_options.h"
#include "processor/base/counted.h"
#include "processor/base/report.h"

namespace detoast::kafka {
namespace {

using Existing = std::map<std::string, TopicShape>;

void check_output(Cluster& cluster, const Existing& existing, const std::string& topic, Findings& findings) {
  if (!existing.contains(topic)) return findings.pass(topic, "it will be created");
  const auto limit = static_cast<std::uint64_t>(cluster.settings(topic).number("max.message.bytes", 0));
  const std::string text = fmt::format("it takes records of up to {}", size_text(limit));
  if (limit >= max_record_bytes) return findings.pass(topic, text);
  findings.warn(topic, text + ", and a whole row may be larger",
                fmt::format("Set its max.message.bytes to {}", max_record_bytes));
}

void check_input(Cluster& cluster, const Existing& existing, const std::string& topic, const std::string& output,
                 Findings& findings) {
  const std::int32_t partitions = existing.at(topic).partitions;
  if (cluster.settings(topic).has_policy("compact")) {
    findings.warn(topic, "it is compacted, so a new value can be removed before it is read, which makes a miss",
                  "Keep its min.compaction.lag.ms above the longest time that relay can be behind");
  }
  if (existing.contains(output) && existing.at(output).partitions != partitions) {
    findings.fail(
        output,
        fmt::format("it has {}, and its input {}", counted(existing.at(output).partitions, "partition"), partitions),
        "Give both the same partition count, or choose another --suffix");
  }
  check_output(cluster, existing, output, findings);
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
  const TopicNames names(arguments.texts("topic"), "detoast", arguments.text("suffix"), {});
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
                 for (const auto& entry : existing) {
                   const std::string& topic = entry.first;
                   if (!names.is_input(topic)) continue;
                   has_input = true;
                   findings.attempt(topic, {}, [&] {
                     check_sample(access, cluster, partitions_of(topic, entry.second.partitions), decoder, source,
                                  options.connector.get(), findings);
                     check_input(cluster, existing, topic, names.output(topic), findings);
                   });
                 }
                 if (!has_input && names.named().empty() && arguments.has("topic"))
                   findings.fail("brokers", "no topic matches --topic", "Check the pattern");
               });
}

void check_sink(const Arguments& arguments, const CapturePlan* plan, const StopFlag& stop, Findings& findings) {
  with_cluster(arguments, brokers_in(arguments.text("sink")), stop, findings,
               [&](const Access&, Cluster& cluster, const Existing& existing) {
                 if (plan == nullptr) return;
                 for (const std::string& topic : topics_of(*plan)) check_output(cluster, existing, topic, findings);
               });
  findings.attempt("sink", {}, [&] { sink_properties(arguments); });
}

}  // namespace detoast::kafka
