#include "connectors/kit/tables/sink_transactions.h"

#include <stdexcept>
#include <utility>

namespace detoast {

void SinkTransactions::wrote(bool within_transaction) {
  if (!within_transaction || has_sent_a_part_) dialect_.send();
}

void SinkTransactions::save_note(const Note& note) {
  if (stored_.change(note)) unsaved_notes_[std::string(note.name)] = note.bytes;
}

void SinkTransactions::end_transaction(Position position) {
  dialect_.send();
  has_sent_a_part_ = false;
  whole_until_ = position;
}

void SinkTransactions::commit_whole_ones() {
  if (has_sent_a_part_) return;
  const bool has_moved = whole_until_ && whole_until_ != stored_.checkpoint;
  if (!has_moved && unsaved_notes_.empty() && !dialect_.is_in_transaction()) return;
  // Once the position is stored, the events before it do not come again: for their dead letters this is the last
  // commit.
  Changes none;
  if (dead_letters_ != nullptr && !dead_letters_->commit({whole_until_, none, false, true}))
    throw std::logic_error("the dead letters are not durable after their last commit");
  dialect_.commit(std::exchange(unsaved_notes_, {}), has_moved ? whole_until_ : std::nullopt);
  stored_.checkpoint = whole_until_;
}

void SinkTransactions::catch_up() {
  if (dialect_.has_unsent()) {
    commit_whole_ones();
    has_sent_a_part_ = true;
    dialect_.send();
  }
  dialect_.settle();
}

bool SinkTransactions::commit(const Commit& commit) {
  if (!commit.within_transaction) whole_until_ = commit.checkpoint;
  commit_whole_ones();
  if (commit.within_transaction && !commit.last) catch_up();
  return !commit.within_transaction;
}

}  // namespace detoast
