#pragma once

#include <chrono>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "connectors/kafka/client/cluster.h"
#include "connectors/kafka/client/producer.h"
#include "processor/model/requests.h"
#include "processor/model/store.h"

namespace detoast::kafka {

/// The topic that all instances of a group write and read. It carries hand-offs, which each copies into its store, and
/// forget requests, which each partition's owner carries out.
class SharedTopic {
 public:
  SharedTopic(const Access& access, const ConsumerOptions& options, Cluster& cluster, Destination topic, Store& store);

  /// Reads a step's worth, waiting at most `wait`. Returns the hand-offs that it has added to the store.
  std::vector<std::string> read(std::chrono::milliseconds wait);
  /// All before this offset has been read.
  std::int64_t position() const { return position_; }
  /// The offset after the last record now, committed or not.
  std::int64_t end();
  /// The requests that have been read, by offset.
  const std::map<std::int64_t, ForgetRequest>& forgets() const { return forgets_; }

  /// Sends the hand-offs among the changes, and returns true if there are any.
  bool send_handoffs(Producer& producer, const Changes& changes);
  /// True if the last call sent this hand-off, which the store lacks until that transaction has ended.
  bool has_sent(std::string_view handoff) const { return sent_.contains(handoff); }
  void send(Producer& producer, const ForgetRequest& request);

 private:
  void note_forget(std::int64_t offset, std::string_view bytes);
  bool is_own(const Message& message) const;

  Consumer consumer_;
  Cluster& cluster_;
  Destination topic_;
  Store& store_;
  /// Marks the hand-offs that this object sends: the store has them already.
  std::string writer_;
  std::int64_t position_ = 0;
  std::set<std::string, std::less<>> sent_;
  std::map<std::int64_t, ForgetRequest> forgets_;
};

}  // namespace detoast::kafka
