#pragma once

#include "connectors/kit/tables/write_queue.h"
#include "processor/model/sink.h"

namespace detoast {

/// What a pipeline has stored, out of the rows of all.
Progress progress_of(std::span<const ProgressRow> rows, std::string_view pipeline);

/// Decides where the sink's transactions end. The writes of a source transaction are held back until it ends, so that
/// those before it can be committed at any moment. One that cannot be held gets a transaction that starts with it.
class SinkTransactions {
 public:
  /// `dead_letters` may be null.
  SinkTransactions(WriteQueue& queue, Progress stored, Sink* dead_letters)
      : queue_(queue), dead_letters_(dead_letters), stored_(std::move(stored)), whole_until_(stored_.checkpoint) {}

  /// With the notes that are not committed yet.
  const Progress& stored() const { return stored_; }
  /// Empty if there is none.
  std::string_view note(std::string_view name) const;

  /// Call it after each write is queued.
  void wrote(bool within_transaction);
  void save_note(const Note& note);
  void end_transaction(Position position);
  /// Has all queued writes run, so that the connection takes queries and sees them.
  void catch_up();
  /// Commits the source transactions that have ended, unless one that goes on has been sent too. The connection then
  /// takes queries.
  void commit_whole_ones();
  bool commit(const Commit& commit);

  /// Not every database can change a table inside a transaction, so that is done before the source transaction that
  /// needs it. This ends the sink's transaction. It returns true if it had to undo writes of that source transaction,
  /// which must then be read again.
  bool make_way_for_change(const QualifiedName& table);

 private:
  WriteQueue& queue_;
  Sink* dead_letters_;
  Progress stored_;
  /// Where the last source transaction ended.
  Checkpoint whole_until_;
  Notes unsaved_notes_;
  /// Writes of a source transaction that goes on have been sent.
  bool has_sent_a_part_ = false;
};

}  // namespace detoast
