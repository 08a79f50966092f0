#pragma once

#include <chrono>
#include <string_view>

#include "processor/model/batch.h"
#include "processor/model/store.h"

namespace detoast {

/// What one step of the commit order covers.
struct Commit {
  /// The source position reached. A sink with a transaction of its own stores it there.
  const Checkpoint& checkpoint;
  /// The changes to the state since the last call or take_changes(), for a sink that keeps a changelog.
  const Changes& changes;
  /// True if the last item written is not the end of its source transaction.
  bool within_transaction;
  /// True if the run ends here.
  bool last;
  /// Something waits for it, so a sink that commits only now and then must not put it off.
  bool is_urgent = true;
};

/// Where events go. Writing only accepts an item; commit() makes it durable. An item's views die when the call returns.
class Sink {
 public:
  virtual ~Sink() = default;

  /// Throws if its server cannot be reached. It disturbs no other writer.
  virtual void check() const {}

  /// Abandons what is not durable, if the sink can, and returns what it has committed: after a restart the items
  /// up to that position update the state but are not written again. A sink that records nothing returns nothing.
  virtual Progress recover() { return {}; }

  /// Throws ErrorKind::input, having written nothing, if the sink cannot take this item.
  virtual void write(const Item& item) = 0;
  /// Sets aside an item that cannot be read, filled or written.
  virtual void dead_letter(const Item& item, std::string_view reason) = 0;
  /// The item leaves no output.
  virtual void drop(const Item& /*item*/) {}
  /// For recover() to return, once it is committed with the items before it.
  virtual void save_note(const Note& /*note*/) {}
  /// The items so far are whole source transactions, which end at this position.
  virtual void end_transaction(Position /*position*/) {}

  /// Called while no input is waiting, for work that no item brings.
  virtual void tend() {}
  /// Opens its files anew, since they may have been moved away.
  virtual void reopen() {}

  /// The memory that accepted items hold until the next commit(), where that can be far more than their size as input.
  virtual std::size_t held_bytes() const { return 0; }
  /// For a sink whose transactions time out: how long a batch may stay open, however much a commit costs.
  virtual std::chrono::milliseconds max_batch_age() const { return std::chrono::milliseconds::max(); }
  /// For a sink that streams: how long a commit keeps it from sending. A batch that is young by that measure outgrows
  /// memory instead of closing: its changes to the state go to disk, uncommitted.
  virtual std::chrono::microseconds commit_cost() const { return {}; }
  /// Asked before that, between commits. A sink that keeps a changelog takes these changes now, since commit() will not
  /// have them. False has the batch closed after all.
  virtual bool take_changes(const Changes& /*changes*/) { return true; }

  /// Commits all that was accepted, dead letters included. False means "not yet", as when the source transaction is
  /// still open: the state stays staged and the source is not acknowledged. After true it is durable, unless the sink
  /// commits in the background.
  virtual bool commit(const Commit& commit) = 0;
  /// For a sink that commits in the background: true once the last commit is durable. Meanwhile it takes the items of
  /// the next, which does not begin before this has returned true. `changes` are those of the last commit; a sink that
  /// keeps a changelog adds how far that goes.
  virtual bool end_commit(Changes& /*changes*/, std::chrono::milliseconds /*wait*/) { return true; }
};

}  // namespace detoast
