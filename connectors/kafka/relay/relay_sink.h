#pragma once

#include <string_view>
#include <vector>

#include "connectors/kafka/relay/relay_source.h"
#include "formats/offload/offloader.h"
#include "processor/model/sink.h"

namespace detoast::kafka {

/// Writes a RelaySource's records, filled, to their output topics. A commit is one Kafka transaction of the output, the
/// dead letters, the changes to the state and the input's offsets.
class RelaySink final : public Sink {
 public:
  /// The offloader may be null.
  RelaySink(RelaySource& source, Offloader* offloader) : source_(source), offloader_(offloader) {}

  void write(const Item& item) override;
  void dead_letter(const Item& item, std::string_view reason) override;
  void drop(const Item& item) override;
  void tend() override { source_.session().cluster.keep_in_touch(); }
  std::chrono::milliseconds max_batch_age() const override { return source_.session().producer.max_transaction_age(); }
  std::chrono::microseconds commit_cost() const override { return source_.session().producer.commit_cost(); }
  bool take_changes(const Changes& changes) override;
  bool commit(const Commit& commit) override;
  bool end_commit(Changes& changes, std::chrono::milliseconds wait) override;

 private:
  /// The record's value with the event's fills in it.
  std::span<const std::string_view> splice(const InputRecord& record, const Event& event);
  void log(const Changes& changes);

  RelaySource& source_;
  Offloader* offloader_;
  Arena references_;
  std::string spliced_;
  std::vector<std::string_view> pieces_;
};

}  // namespace detoast::kafka
