#pragma once

#include <chrono>
#include <optional>
#include <utility>

#include "connectors/kit/backfill/backfiller.h"
#include "connectors/postgres/capture/captured_table.h"
#include "connectors/postgres/capture/landmark.h"
#include "connectors/postgres/capture/relations.h"
#include "connectors/postgres/capture/replication_stream.h"
#include "connectors/postgres/capture/start.h"

namespace detoast::postgres {

/// Turns the frames of a replication stream into items with positions.
class ChangeReader {
 public:
  /// Postgres resends the whole transaction that `start` is in; the changes that `start` counts are skipped.
  ChangeReader(Relations& relations, Backfiller& backfiller, const CaptureOptions& options, const CaptureStart& start)
      : relations_(relations),
        backfiller_(backfiller),
        notices_(options.settings->notices),
        keeps_copy_(options.keeps_copy),
        database_(start.origin.database),
        trail_(start.landmark),
        position_(start.position),
        reported_(start.position) {}

  /// `index` is the frame's place among the messages of the batch.
  void add(const ReplicationStream::Frame& frame, std::uint32_t index, Batch& batch);

  /// While only other tables change, the position moves with no item to carry it. This adds one, at most once a
  /// second unless it is `urgent`, since each costs a synced write.
  void report_progress(Batch& batch, bool urgent);

  /// True if items have been added of a transaction that goes on.
  bool is_in_transaction() const { return has_items_; }
  /// True if the last change was sent so long after its commit that more are likely to follow.
  bool is_late() const { return is_late_; }
  void forget_lateness() { is_late_ = false; }
  /// Where the last transaction ended, if one has.
  Lsn previous_end() const { return previous_end_; }
  /// True between transactions, once all those that commit before `lsn` have been added.
  bool has_reached(Lsn lsn) const { return !transaction_ && position_.minor == 0 && position_.major >= number(lsn); }
  /// For the position of an item, no earlier than the last that was asked for.
  Landmark landmark_at(Position position) { return trail_.at(position); }

 private:
  bool advance(std::uint64_t& count);
  Item& add_notice(Notice notice, Lsn lsn, Batch& batch);
  void open_transaction(Batch& batch);
  void end_transaction(const pgoutput::Commit& commit, Batch& batch);
  void add_message(const pgoutput::LogicalMessage& message, std::int64_t sent_at_us, Batch& batch);
  Item& add_item(const Relations::Resolved& resolved, Op op, Lsn lsn, Batch& batch);
  void add_change(const pgoutput::Change& change, const TableLayout& layout, Item& item, Arena& arena);
  void skip_parked(const pgoutput::Change& change, const Relations::Resolved& resolved, Batch& batch);
  void add_truncate(const pgoutput::Truncate& truncate, Lsn lsn, Batch& batch);

  Relations& relations_;
  Backfiller& backfiller_;
  const NoticeSettings& notices_;
  bool keeps_copy_;
  std::string database_;
  LandmarkTrail trail_;
  Position position_;
  /// The last position that an item carried.
  Position reported_;
  std::chrono::steady_clock::time_point reported_at_;
  std::optional<pgoutput::Begin> transaction_;
  Lsn begin_lsn_{};
  std::uint64_t changes_ = 0;
  std::uint64_t messages_ = 0;
  /// True once an item of the open transaction has been added.
  bool has_items_ = false;
  bool is_late_ = false;
  Lsn previous_end_{};
  std::vector<pgoutput::TupleValue> old_values_;
  std::vector<pgoutput::TupleValue> new_values_;
};

}  // namespace detoast::postgres
