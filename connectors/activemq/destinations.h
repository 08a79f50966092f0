#pragma once

#include <string>
#include <vector>

#include "connectors/kit/options/arguments.h"
#include "processor/model/name_pattern.h"

namespace detoast::activemq {

/// Which queue or virtual topic has a topic's messages.
class Destinations {
 public:
  Destinations(const Arguments& arguments, bool is_for_eventuate);

  /// Such as "queue://orders". Throws ErrorKind::input for a name that the broker would read as more than a name.
  std::string address_of(std::string_view topic) const;

 private:
  std::vector<NamePattern> queues_, virtual_topics_;
  bool prefers_virtual_topics_;
};

}  // namespace detoast::activemq
