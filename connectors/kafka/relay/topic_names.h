#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/kafka/client/cluster.h"

namespace detoast::kafka {

/// Which topics a relay reads, and what it calls those that it writes.
class TopicNames {
 public:
  /// Each of `inputs` is a name or, starting with ^, a regular expression. `dead_letters` may be empty. Throws
  /// ErrorKind::usage for a name that Kafka would refuse, and for an input that the relay itself writes.
  TopicNames(const std::vector<std::string>& inputs, std::string group, std::string suffix, std::string dead_letters);

  const std::string& group() const { return group_; }
  const std::string& dead_letters() const { return dead_letters_; }
  /// The inputs that were given by name.
  const std::vector<std::string>& named() const { return named_; }
  bool is_input(const std::string& topic) const;
  /// Warns of the named inputs that are not among the cluster's topics, or that there is no input. With `is_fatal` it
  /// throws instead.
  void report_missing(const std::map<std::string, TopicShape>& existing, bool is_fatal) const;

  std::string output(const std::string& input) const { return input + suffix_; }
  std::string changelog(const std::string& input) const { return internal("changelog." + input); }
  std::string shared() const { return internal("handoffs"); }

 private:
  std::string internal(const std::string& rest) const;

  std::string group_;
  std::string suffix_;
  std::string dead_letters_;
  std::vector<std::string> named_;
  std::vector<std::function<bool(const std::string&)>> patterns_;
};

}  // namespace detoast::kafka
