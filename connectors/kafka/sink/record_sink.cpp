#include "connectors/kafka/sink/record_sink.h"

#include <fmt/core.h>

#include <algorithm>

#include "connectors/kafka/sink/progress_topic.h"
#include "detoast/error.h"
#include "processor/model/flags.h"

namespace detoast::kafka {
namespace {

constexpr const char* unused_group = "detoast-capture";

Outgoing outgoing(const Record& record, Headers& headers) {
  return {.partition = record.is_pinned ? 0 : -1,
          .key = record.key,
          .value = {record.value ? &*record.value : nullptr, record.value ? 1U : 0U},
          .headers = &headers};
}

}  // namespace

struct RecordSink::Session {
  Session(const RecordSinkOptions& given, const StopFlag& stop, bool is_first)
      : options(given), access{options.properties, stop, options.record_creation}, cluster(access, unused_group) {
    cluster.connect(is_first);
    const SinkTopics wanted = options.topics();
    const std::map<std::string, TopicShape> existing = cluster.topics();
    progress.emplace(cluster, existing, wanted.pipeline);
    for (const std::string& topic : wanted.topics) open(topic, existing);
    if (!options.dead_letter_topic.empty()) {
      const Properties settings{{"cleanup.policy", "delete"}, {"retention.ms", "-1"}};
      dead_letters = open_topic(cluster, existing, options.dead_letter_topic, {1}, settings).destination;
    }
    producer.emplace(access, "detoast-" + wanted.pipeline, options.queue_bytes);
    producer->prepare(progress->topic().destination);
    for (const auto& [topic, destination] : destinations) producer->prepare(destination);
  }

  const Destination& open(const std::string& topic, const std::map<std::string, TopicShape>& existing) {
    if (topic == options.dead_letter_topic)
      throw Error(ErrorKind::usage, "--dead-letter is the topic of a table", "Give it another name");
    check_topic_name(topic, fmt::format("the topic {:.300}", topic), "Check the prefix and the routes");
    const auto found =
        std::ranges::find_if(options.topic_rules, [&](const TopicRule& one) { return one.applies_to(topic); });
    const TopicRule rule = found == options.topic_rules.end() ? TopicRule() : *found;
    const Properties settings(rule.settings.begin(), rule.settings.end());
    return destinations[topic] =
               open_topic(cluster, existing, topic, {rule.partitions, rule.replicas}, settings).destination;
  }

  const Destination& destination_of(std::string_view topic) {
    const auto found = destinations.find(topic);
    return found != destinations.end() ? found->second : open(std::string(topic), cluster.topics());
  }

  const RecordSinkOptions& options;
  Access access;
  Cluster cluster;
  std::optional<ProgressTopic> progress;
  StringMap<Destination> destinations;
  Destination dead_letters;
  std::optional<Producer> producer;
};

void check_sink_properties(const Properties& properties) {
  if (const auto given = properties.find("partitioner");
      given != properties.end() && given->second != "murmur2_random") {
    throw Error(ErrorKind::usage,
                "-X or -F sets partitioner, which detoast sets itself: keys must keep Debezium's partitions",
                "Leave it out");
  }
  check_producer_properties(properties);
}

RecordSink::RecordSink(RecordSinkOptions options, RecordEncoder& encoder, RecordEncoder& fallback, const StopFlag& stop)
    : options_(std::move(options)), encoder_(encoder), fallback_(fallback), stop_(stop) {
  check_topic_name(options_.dead_letter_topic, "--dead-letter", "With a Kafka sink it names a topic");
}

RecordSink::~RecordSink() = default;

void RecordSink::check() const { Cluster({options_.properties, stop_}, unused_group).connect(true); }

Progress RecordSink::recover() {
  session_.reset();
  session_ = std::make_unique<Session>(options_, stop_, !has_connected_);
  has_connected_ = true;
  return stored_ = session_->progress->read(session_->access, session_->cluster);
}

void RecordSink::send(std::span<const Record> records, std::optional<std::string_view> reason) {
  std::vector<std::pair<const Destination*, Headers>> checked(records.size());
  for (std::size_t i = 0; i < records.size(); ++i) {
    auto& [destination, headers] = checked[i];
    destination = reason ? &session_->dead_letters : &session_->destination_of(records[i].topic);
    for (const Record::Header& header : records[i].headers) headers.add(header.name, header.value);
    if (reason) {
      headers.add(reason_header, *reason);
      headers.add("detoast.topic", records[i].topic);
    }
    outgoing(records[i], headers).checked_size(*destination);
  }
  for (std::size_t i = 0; i < records.size(); ++i) {
    auto& [destination, headers] = checked[i];
    session_->producer->send(*destination, outgoing(records[i], headers));
  }
}

void RecordSink::write(const Item& item) { send(encoder_.encode(item), std::nullopt); }

void RecordSink::dead_letter(const Item& item, std::string_view reason) {
  Item letter = item;
  for (const bool is_last_try : {false, true}) {
    try {
      return send(fallback_.encode(letter), reason);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::input) throw;
      if (is_last_try)
        throw Error(ErrorKind::failed,
                    fmt::format("an event of {} cannot be dead-lettered: {}", item.event.table.label, error.what()));
      letter.event.unfill();
    }
  }
}

void RecordSink::save_note(const Note& note) {
  if (stored_.change(note)) session_->progress->send(*session_->producer, note);
}

bool RecordSink::commit(const Commit& commit) {
  Producer& producer = *session_->producer;
  if (commit.checkpoint && commit.checkpoint != stored_.checkpoint)
    session_->progress->send(producer, *commit.checkpoint);
  if (producer.has_records()) producer.begin_commit();
  stored_.checkpoint = commit.checkpoint;
  return true;
}

bool RecordSink::end_commit(Changes& /*changes*/, std::chrono::milliseconds wait) {
  return session_->producer->end_commit(wait);
}

std::chrono::milliseconds RecordSink::max_batch_age() const { return session_->producer->max_transaction_age(); }
std::chrono::microseconds RecordSink::commit_cost() const { return session_->producer->commit_cost(); }

}  // namespace detoast::kafka
