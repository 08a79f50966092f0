#pragma once

#include "connectors/mysql/capture/keyless_snapshots.h"
#include "connectors/mysql/capture/layouts.h"
#include "connectors/mysql/capture/prepared.h"
#include "connectors/mysql/capture/trail.h"

namespace detoast::mysql {

/// The captured tables, by the names that the log has.
class TableIndex {
 public:
  explicit TableIndex(CapturedTables& tables);
  /// Null if it is not captured.
  CapturedTable* find(std::string_view database, std::string_view table) const;

 private:
  StringMap<StringMap<CapturedTable*>> by_database_;
};

/// All of it outlives the reader.
struct ReaderParts {
  Connection& sql;
  const Server& server;
  const CaptureOptions& options;
  CapturedTables& tables;
  const TableIndex& index;
  /// The end of the transaction that is being read.
  Place& head;
  DefinitionWatch& watch;
  Alterations& alterations;
  Layouts& layouts;
  PreparedTransactions& prepared;
  Backfiller& backfiller;
  KeylessSnapshots& keyless;
};

/// Turns the log's transactions into items, and keeps their positions.
class ChangeReader : ReaderParts {
 public:
  /// It goes on from `position`, which is at `head`. The sink has all up to `delivered`.
  ChangeReader(const ReaderParts& parts, Position position, Checkpoint delivered)
      : ReaderParts(parts), trail_(parts.head), position_(position), delivered_(delivered) {}

  /// Call it before each batch, once all items of the last have been handled.
  void start_batch();
  /// Both must live until the transaction's end has been added.
  void begin(const Transaction& transaction, Spool& events);
  bool is_in_transaction() const { return transaction_ != nullptr; }
  /// Adds the transaction's next items, until it ends or the batch is full. Throws NewPlan for a statement that makes a
  /// table which is to be captured.
  void go_on(Batch& batch);
  /// The log is at this place, between transactions.
  void move_on(const std::string& file, std::uint64_t offset);
  /// Adds an item for how far the log has been read, if that is news: at once if it is `urgent`, or else once a second.
  void report_progress(Batch& batch, bool urgent);
  /// Gives the items that have no place in the log, such as rows that were read, the present one.
  void place_read_rows(Batch& batch);

  const Place& place_at(Position checkpoint) { return trail_.advance(checkpoint); }
  /// The last transaction was more than half a second old.
  bool is_late() const { return is_late_; }

 private:
  /// The rows of one event.
  struct OpenRows {
    CapturedTable* table;
    const LogLayout* layout;
    RowsEvent event;
    ByteReader reader;
    std::uint64_t offset;
    std::uint32_t ordinal, next_row = 0;
    std::uint64_t* count;
  };
  /// A table map of the transaction.
  struct Mapped {
    std::uint64_t id;
    CapturedTable* table;
    std::string description;
  };

  void take(const Spool::Entry& entry, Batch& batch);
  void open_rows(const Spool::Entry& entry, Batch& batch);
  void add_rows(Batch& batch);
  void add_statement(const Spool::Entry& entry, Batch& batch);
  void add_truncate(CapturedTable& table, const Spool::Entry& entry, Batch& batch);
  void look_for_new_tables(const std::vector<TableEffect>& effects);
  void lose(CapturedTable& table, const std::string& what, const std::string& remedy, Batch& batch);
  bool skips_changes(const CapturedTable& table, std::uint64_t offset, Batch& batch);
  std::uint64_t& count_of(const CapturedTable& table);
  /// False for a change that was handled before the start.
  bool is_new(const CapturedTable& table, Position position, std::uint64_t count) const;
  Item& add_change(const CapturedTable& table, const TableSchema& schema, Position position, std::uint64_t count,
                   const LogPlace& place, Batch& batch);
  Item& add_notice(Notice::Kind kind, Position position, Batch& batch);
  void describe(Event& event, const LogPlace& place) const;
  const LogPlace& place_in(Batch& batch, std::uint64_t offset);
  void end(Batch& batch);

  Trail trail_;
  Position position_;
  Checkpoint delivered_;
  /// The place has moved since the last item with a position.
  bool has_moved_ = false;
  std::chrono::steady_clock::time_point reported_at_;
  bool is_late_ = false;

  const Transaction* transaction_ = nullptr;
  Spool* events_ = nullptr;
  std::optional<Spool> xa_events_;
  Lsn lsn_{};
  /// The rows of it that an earlier run has handled, and those that have come so far.
  Place::RowCounts handled_;
  std::vector<std::pair<const CapturedTable*, std::uint64_t>> counts_;
  bool has_events_ = false, has_notes_ = false;
  std::vector<Mapped> maps_;
  std::size_t map_count_ = 0;
  std::optional<OpenRows> rows_;
  RowDecoder decoder_;
  std::string inflated_;
  /// Those that the batch's items point at.
  std::deque<LogPlace> places_;
  bool has_place_ = false;
};

}  // namespace detoast::mysql
