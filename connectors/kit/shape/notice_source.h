#pragma once

#include <deque>
#include <functional>

#include "connectors/kit/shape/source_decorator.h"
#include "formats/debezium/settings/capture_settings.h"

namespace detoast {

/// Adds heartbeats, and numbers the events of each transaction that its source marks with a begin and an end.
class NoticeSource final : public SourceDecorator {
 public:
  /// The settings must outlive this. `run_query` runs the heartbeat's query in the source.
  NoticeSource(Source& source, const CaptureSettings& settings, std::function<void(const std::string&)> run_query)
      : SourceDecorator(source), settings_(settings), run_query_(std::move(run_query)) {}

  Checkpoint rewind(const Resume& resume) override;
  bool read(Batch& batch, std::chrono::milliseconds wait) override;
  std::vector<Note> mark(Position checkpoint) override;

 private:
  /// How many events a transaction has had, up to a position.
  struct Counts {
    Position position;
    Notice::EventCounts tables;
  };
  /// What an item adds to those. One without a table ends the transaction.
  struct Step {
    Position position;
    std::string table;
    std::uint64_t events = 0;
  };

  void count(Item& item);
  void go_on_from_note(Position position);
  void add_heartbeat(Batch& batch);

  const CaptureSettings& settings_;
  std::function<void(const std::string&)> run_query_;
  std::chrono::steady_clock::time_point beat_at_;
  bool within_transaction_ = false;

  /// A run can start in the middle of a transaction, so the counts are committed with the position. These are the
  /// state's and the sink's, until the first item has chosen one.
  std::vector<Counts> stored_;
  /// At the last item that was read, and at the last checkpoint.
  Counts read_, marked_;
  std::uint64_t total_ = 0;
  std::deque<Step> unmarked_;
  std::string note_;
};

}  // namespace detoast
