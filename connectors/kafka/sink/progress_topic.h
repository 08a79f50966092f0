#pragma once

#include "connectors/kafka/client/producer.h"
#include "connectors/kafka/client/topics.h"
#include "processor/model/batch.h"

namespace detoast::kafka {

/// A compacted topic of one partition, which holds a pipeline's position and notes. docs/state-format.md describes it.
class ProgressTopic {
 public:
  explicit ProgressTopic(OpenedTopic topic);

  static TopicWish wish(const std::string& pipeline);
  static std::string name_of(const std::string& pipeline) {
    return std::string(internal_prefix) + pipeline + ".position";
  }
  const OpenedTopic& topic() const { return topic_; }

  /// What is committed. Any earlier producer must have been fenced.
  Progress read(const Access& access, Cluster& cluster) const;
  void send(Producer& producer, Position position) const;
  void send(Producer& producer, const Note& note) const;

 private:
  void send(Producer& producer, const std::string& key, std::string_view value) const;

  OpenedTopic topic_;
};

}  // namespace detoast::kafka
