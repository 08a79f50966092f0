#pragma once

#include <map>
#include <string>
#include <vector>

#include "connectors/kafka/client/topics.h"
#include "connectors/kit/capture_plan.h"

namespace detoast::kafka {

/// The topics that a capture writes.
class SinkTopics {
 public:
  /// Throws ErrorKind::usage if two tables of the shaped plan would share a topic that no transform has chosen.
  SinkTopics(const CapturePlan& plan, std::string dead_letter_topic);

  /// That of the position, that of the dead letters if there is one, and those of the tables that are not parked.
  std::vector<TopicWish> wishes() const;
  /// For a topic of events. Throws ErrorKind::usage if its name is unfit.
  TopicWish wish(const std::string& topic) const;
  /// The topic for a destination that a row of an outbox names. Throws, with no part of the name, if
  /// that is unfit or is not for events.
  std::string name_for_row(std::string_view destination) const;
  /// Gives an error the table whose topic it names, if it has none, and trying again will not help.
  void blame(Error& error) const;

 private:
  const CapturePlan& plan_;
  std::string dead_letter_topic_;
  /// The label of each topic's first table.
  std::map<std::string, std::string, std::less<>> tables_;
};

}  // namespace detoast::kafka
