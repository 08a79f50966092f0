#pragma once

#include "connectors/kit/tables/table_dialect.h"
#include "processor/model/sink.h"

namespace detoast {

/// Decides where the sink's transactions end. The writes of a source transaction are held back until it ends, so that
/// those before it can be committed at any moment. One that cannot be held gets a transaction that starts with it.
class SinkTransactions {
 public:
  /// `dead_letters` may be null.
  SinkTransactions(TableDialect& dialect, Sink* dead_letters)
      : dialect_(dialect),
        dead_letters_(dead_letters),
        stored_(dialect.read_progress()),
        whole_until_(stored_.checkpoint) {}

  const Progress& stored() const { return stored_; }

  /// Call it after each write is queued.
  void wrote(bool within_transaction);
  void save_note(const Note& note);
  void end_transaction(Position position);
  /// Has all queued writes run, so that the connection takes queries and sees them.
  void catch_up();
  /// Commits the source transactions that have ended, unless one that goes on has been sent too.
  void commit_whole_ones();
  bool commit(const Commit& commit);

 private:
  TableDialect& dialect_;
  Sink* dead_letters_;
  Progress stored_;
  /// Where the last source transaction ended.
  Checkpoint whole_until_;
  Notes unsaved_notes_;
  /// Writes of a source transaction that goes on have been sent.
  bool has_sent_a_part_ = false;
};

}  // namespace detoast
