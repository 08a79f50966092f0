#pragma once

#include <vector>

#include "connectors/kafka/client/pace.h"
#include "connectors/kafka/client/transactional_client.h"

namespace detoast::kafka {

/// Decides when records go to librdkafka. That has one batch of a partition in flight, and spins for as long as more is
/// ready behind it. So a partition's records wait here until its last batch is delivered, and then go as one. The
/// longer a broker takes to answer, the larger the batches are.
class Batcher {
 public:
  /// Once half of the pace's bytes is waiting, even small batches go.
  Batcher(TransactionalClient& client, const Pace& pace) : client_(client), pace_(pace) {}

  void add(std::vector<QueuedRecord>& records);
  bool empty() const { return active_.empty(); }
  /// False if step() has nothing to do until more is added.
  bool has_work() const;
  /// Sends the batches that are worth it, or `all`, and waits a moment for the brokers. Returns the size of the records
  /// that have been delivered.
  std::size_t step(bool all);

 private:
  bool is_worth_sending(const PartitionQueue& queue) const;
  void send_batch(PartitionQueue& queue);

  TransactionalClient& client_;
  const Pace& pace_;
  /// Those with records, waiting or in flight.
  std::vector<PartitionQueue*> active_;
  std::size_t waiting_bytes_ = 0;
};

}  // namespace detoast::kafka
