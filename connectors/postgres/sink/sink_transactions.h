#pragma once

#include <string>

#include "connectors/postgres/sink/progress_table.h"
#include "connectors/postgres/sink/row_writer.h"
#include "processor/sink.h"

namespace detoast::postgres {

/// Decides where the sink's transactions end. The writes of a source transaction are held back until it ends, so that
/// those before it can be committed at any moment. One that cannot be held gets a transaction that starts with it.
class SinkTransactions {
 public:
  /// `dead_letters` may be null.
  SinkTransactions(RowWriter& writer, ProgressTable& table, Sink* dead_letters)
      : writer_(writer),
        table_(table),
        dead_letters_(dead_letters),
        stored_(table.read()),
        whole_until_(stored_.checkpoint) {}

  const Progress& stored() const { return stored_; }

  /// Call it after each write is queued.
  void wrote(bool within_transaction);
  void keep(const Note& note);
  void end_transaction(Position position);
  /// Has all queued writes run, so that the connection takes queries and sees them.
  void catch_up();
  /// Commits the source transactions that have ended, unless one that goes on has been sent too.
  void commit_whole_ones();
  bool commit(const Commit& commit);

 private:
  RowWriter& writer_;
  ProgressTable& table_;
  Sink* dead_letters_;
  Progress stored_;
  /// Where the last source transaction ended.
  Checkpoint whole_until_;
  /// For the notes that are not stored yet.
  std::string notes_sql_;
  /// Writes of a source transaction that goes on have been sent.
  bool has_sent_a_part_ = false;
};

}  // namespace detoast::postgres
