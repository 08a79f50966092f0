#pragma once

#include <deque>
#include <memory>
#include <set>

#include "connectors/kit/poll/polled_table.h"
#include "connectors/kit/source_type.h"

namespace detoast {

/// Reads an outbox in rounds. Each round selects the first rows that are not published, and they are marked or deleted
/// once the sink has them. No cursor is kept, so a row that commits late is simply in a later round.
///
/// A position is the number of a round, and how many of its rows are done. A sink that stores it also stores a digest
/// of each row that it has and that is not marked yet, so that after a crash such a row is marked and not sent again.
class PollSource final : public Source {
 public:
  PollSource(const CaptureSetup& setup, const SourceType& type);

  /// Throws if the database or a table is unfit. It takes no lock.
  void check() const;

  void claim() override;
  Checkpoint rewind(const Resume& resume) override;
  bool read(Batch& batch, std::chrono::milliseconds wait) override;
  std::vector<Note> mark(Position checkpoint) override;
  void acknowledge(const Checkpoint& checkpoint) override;
  void stop(const Item* /*failed*/) override { has_ended_ = true; }
  void reload() override;
  std::string locate(const Item& item) const override;
  void report(SourceGauges& gauges) const override;

 private:
  using Clock = std::chrono::steady_clock;
  using Digest = std::uint64_t;

  struct Row {
    std::string key;
    Digest digest;
  };

  void lock(const PolledTable& table);
  void check_for_gap(const Resume& resume);
  /// Returns true if it has found all rows that there are.
  bool read_round(const PolledTable& table, Batch& batch);
  void add_row(const PolledTable& table, std::span<const std::optional<std::string_view>> values, Batch& batch);
  void digest_all_columns();
  Digest digest_of(const TableSchema& table, std::span<const std::optional<std::string_view>> values) const;
  void add_progress(Batch& batch);

  const CaptureSetup setup_;
  const SourceType& type_;
  const std::chrono::milliseconds interval_;
  std::unique_ptr<OutboxDatabase> database_;
  std::optional<PolledTables> tables_;
  bool has_run_ = false, has_ended_ = false, has_gap_note_ = false;

  std::size_t turn_ = 0;
  /// How many tables in a row had no more rows.
  std::size_t drained_tables_ = 0;
  Clock::time_point due_at_, locks_kept_at_;
  std::size_t row_limit_;
  /// The last round: its number, its table, its rows, and how many of them are marked.
  std::uint64_t round_ = 0;
  const PolledTable* table_ = nullptr;
  std::vector<Row> rows_;
  std::size_t finished_rows_ = 0;
  /// The rows that an earlier run has sent, and may not have marked.
  std::set<Digest> sent_;
  /// Besides the key's. They are that run's while its digests count, since a column may have been added.
  std::set<std::string> digested_columns_;
  /// The rows of a statement that has found fewer than it was to mark.
  std::set<Digest> doubtful_;
  std::string note_;
};

}  // namespace detoast
