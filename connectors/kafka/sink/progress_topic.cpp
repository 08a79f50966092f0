#include "connectors/kafka/sink/progress_topic.h"

#include <fmt/core.h>

#include "detoast/error.h"
#include "processor/base/log.h"

namespace detoast::kafka {
namespace {

// Each starts with the format's version.
constexpr std::string_view position_key = "1 position";
constexpr std::string_view note_key_prefix = "1 note ";

void take(const Message& message, Progress& progress) {
  const std::string_view key = message.key.value_or("");
  if (key == position_key) {
    progress.checkpoint = message.value ? Checkpoint(parse_position(*message.value)) : std::nullopt;
  } else if (!key.starts_with(note_key_prefix)) {
    throw Error(ErrorKind::usage,
                fmt::format("{} has a record from a newer detoast, or from another program", message.topic),
                "Upgrade detoast");
  } else if (const std::string name(key.substr(note_key_prefix.size())); message.value) {
    progress.notes[name] = *message.value;
  } else {
    progress.notes.erase(name);
  }
}

}  // namespace

// Every start reads the topic whole, and only closed segments are compacted.
TopicWish ProgressTopic::wish(const std::string& pipeline) {
  return {name_of(pipeline),
          {1},
          {{"cleanup.policy", "compact"}},
          {{"segment.bytes", std::to_string(4 << 20)},
           {"max.message.bytes", "1000000"},
           {"min.compaction.lag.ms", "0"},
           {"delete.retention.ms", "600000"}}};
}

ProgressTopic::ProgressTopic(OpenedTopic topic) : topic_(std::move(topic)) {
  if (topic_.settings.has_policy("delete")) {
    log::warn_once(topic_.destination.topic + " can lose the position to retention; set its cleanup.policy to compact");
  }
}

Progress ProgressTopic::read(const Access& access, Cluster& cluster) const {
  const std::vector<Partition> partition{{topic_.destination.topic, 0}};
  const std::int64_t end = cluster.ends(partition)[0];
  const std::vector<Offset> start{{partition[0], cluster.starts(partition)[0]}};
  Progress progress;
  if (start[0].next == end) return progress;
  Consumer consumer(access,
                    {.group = topic_.destination.topic, .queue_bytes = std::size_t{4} << 20U, .is_brief = true});
  consumer.assign(start);
  constexpr std::chrono::seconds patience{30};
  for (auto deadline = std::chrono::steady_clock::now() + patience;;) {
    access.stop.check();
    if (const std::optional<Message> message = consumer.poll(std::chrono::milliseconds(100))) {
      if (!message->is_end) take(*message, progress);
      if (message->next_offset() >= end) return progress;
      deadline = std::chrono::steady_clock::now() + patience;
    } else if (std::chrono::steady_clock::now() > deadline) {
      throw Error(ErrorKind::transient, fmt::format("cannot read {} to its end", topic_.destination.topic),
                  "If this lasts, look for a transaction that blocks it with kafka-transactions.sh find-hanging");
    }
  }
}

void ProgressTopic::send(Producer& producer, Position position) const {
  send(producer, std::string(position_key), to_string(position));
}

void ProgressTopic::send(Producer& producer, const Note& note) const {
  send(producer, std::string(note_key_prefix).append(note.name), note.bytes);
}

void ProgressTopic::send(Producer& producer, const std::string& key, std::string_view value) const {
  producer.send(topic_.destination, {.partition = 0, .key = key, .value = {&value, value.empty() ? 0U : 1U}});
}

}  // namespace detoast::kafka
