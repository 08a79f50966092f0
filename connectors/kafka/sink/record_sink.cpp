#include "connectors/kafka/sink/record_sink.h"

#include <fmt/core.h>

#include <algorithm>

#include "connectors/kafka/sink/progress_topic.h"
#include "detoast/error.h"
#include "processor/model/flags.h"

namespace detoast::kafka {
namespace {

constexpr const char* unused_group = "detoast-capture";
// The work of librdkafka grows with the square of the topics that it knows.
constexpr std::size_t max_prepared_topics = 500;

Outgoing outgoing(const Record& record, Headers& headers) {
  return {.partition = static_cast<std::int32_t>(record.partition.value_or(-1)),
          .key = record.key,
          .value = {record.value ? &*record.value : nullptr, record.value ? 1U : 0U},
          .headers = &headers,
          .timestamp_ms = record.timestamp_ms};
}

}  // namespace

struct RecordSink::Session {
  explicit Session(RecordSink& sink)
      : topics(sink.topics_.value()),
        access{sink.options_.properties, sink.stop_, sink.options_.record_creation},
        cluster(access, unused_group),
        opener(cluster) {
    cluster.connect(!sink.has_connected_);
    opener.refresh();
    for (OpenedTopic& topic : opener.open(topics.wishes())) {
      if (!progress) {
        progress.emplace(std::move(topic));
      } else if (const Destination& opened = topic.destination; opened.topic == sink.options_.dead_letter_topic) {
        dead_letters = opened;
      } else {
        destinations[opened.topic] = opened;
      }
    }
    producer.emplace(access, "detoast-" + sink.plan_.pipeline, sink.pace_);
    producer->prepare(progress->topic().destination);
    if (destinations.size() > max_prepared_topics) return;
    for (const auto& [topic, destination] : destinations) producer->prepare(destination);
  }

  const Destination& destination_of(std::string_view topic) {
    if (const auto found = destinations.find(topic); found != destinations.end()) return found->second;
    const TopicWish wish = topics.wish(std::string(topic));
    opener.refresh();
    Destination opened = opener.open(wish).destination;
    return destinations[wish.name] = std::move(opened);
  }

  // What is wrong with a topic that a row names is wrong with that row alone.
  const Destination& destination_of(const Record& record) {
    if (!record.is_from_outbox) return destination_of(record.topic);
    try {
      const Destination& found = destination_of(topics.name_for_row(record.topic));
      if (record.partition && (*record.partition < 0 || *record.partition >= found.partitions))
        throw unroutable(fmt::format("the row asks for a partition that {} does not have", found.topic));
      return found;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::usage && error.kind() != ErrorKind::failed) throw;
      throw unroutable(error.cause(), error.fix());
    }
  }

  const SinkTopics& topics;
  Access access;
  Cluster cluster;
  TopicOpener opener;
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

RecordSink::RecordSink(RecordSinkOptions options, const CapturePlan& plan, RecordEncoder& encoder,
                       RecordEncoder& fallback, const StopFlag& stop)
    : options_(std::move(options)), plan_(plan), encoder_(encoder), fallback_(fallback), stop_(stop) {
  check_topic_name(options_.dead_letter_topic, "--dead-letter", "With a Kafka sink it names a topic");
}

RecordSink::~RecordSink() = default;

void RecordSink::check() const { Cluster({options_.properties, stop_}, unused_group).connect(true); }

template <class Call>
auto RecordSink::blaming(const Call& call) {
  try {
    return call();
  } catch (Error& error) {
    if (topics_) topics_->blame(error);
    throw;
  }
}

Progress RecordSink::recover() {
  session_.reset();
  topics_.emplace(plan_, options_.dead_letter_topic);
  session_ = blaming([&] { return std::make_unique<Session>(*this); });
  has_connected_ = true;
  return stored_ = session_->progress->read(session_->access, session_->cluster);
}

void RecordSink::send(std::span<const Record> records, std::optional<std::string_view> reason) {
  std::vector<std::pair<const Destination*, Headers>> checked(records.size());
  for (std::size_t i = 0; i < records.size(); ++i) {
    auto& [destination, headers] = checked[i];
    destination = reason ? &session_->dead_letters : &session_->destination_of(records[i]);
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

void RecordSink::write(const Item& item) {
  blaming([&] { send(encoder_.encode(item), std::nullopt); });
}

void RecordSink::tend() { session_->cluster.keep_in_touch(); }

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
  return blaming([&] { return session_->producer->end_commit(wait); });
}

std::chrono::milliseconds RecordSink::max_batch_age() const { return session_->producer->max_transaction_age(); }
std::chrono::microseconds RecordSink::commit_cost() const { return session_->producer->commit_cost(); }

}  // namespace detoast::kafka
