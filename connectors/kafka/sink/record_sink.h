#pragma once

#include <memory>

#include "connectors/kafka/client/pace.h"
#include "connectors/kafka/sink/sink_topics.h"
#include "connectors/kit/record_creation.h"
#include "processor/base/stop_flag.h"
#include "processor/model/record.h"
#include "processor/model/sink.h"

namespace detoast::kafka {

struct RecordSinkOptions {
  /// The user's settings, with bootstrap.servers. They must have passed check_sink_properties().
  Properties properties;
  /// Empty if there will be no dead letters.
  std::string dead_letter_topic;
  RecordCreation record_creation;
  /// How much of the records may be on their way.
  std::size_t queue_bytes = 0;
};

/// Throws ErrorKind::usage for a setting that a RecordSink refuses on any cluster.
void check_sink_properties(const Properties& properties);

/// Writes items as records, in transactions that also hold the source's position.
class RecordSink final : public Sink {
 public:
  /// `plan` is read at each recover(). `fallback` encodes dead letters, and must take any item. Throws ErrorKind::usage
  /// for unfit options.
  RecordSink(RecordSinkOptions options, const CapturePlan& plan, RecordEncoder& encoder, RecordEncoder& fallback,
             const StopFlag& stop);
  ~RecordSink() override;

  void check() const override;
  /// Fences the pipeline's earlier producer.
  Progress recover() override;
  void write(const Item& item) override;
  void dead_letter(const Item& item, std::string_view reason) override;
  void save_note(const Note& note) override;
  void tend() override;
  std::chrono::milliseconds max_batch_age() const override;
  std::chrono::microseconds commit_cost() const override;
  bool commit(const Commit& commit) override;
  bool end_commit(Changes& changes, std::chrono::milliseconds wait) override;

 private:
  /// All that a recovery replaces.
  struct Session;

  /// Runs a call whose error may be about one table's topic.
  template <class Call>
  auto blaming(const Call& call);
  /// To their own topics, or with a `reason` to that of dead letters. It sends all or none.
  void send(std::span<const Record> records, std::optional<std::string_view> reason);

  RecordSinkOptions options_;
  const CapturePlan& plan_;
  Pace pace_{options_.queue_bytes};
  std::optional<SinkTopics> topics_;
  RecordEncoder& encoder_;
  RecordEncoder& fallback_;
  const StopFlag& stop_;
  std::unique_ptr<Session> session_;
  Progress stored_;
  bool has_connected_ = false;
};

}  // namespace detoast::kafka
