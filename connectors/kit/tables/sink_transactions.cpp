#include "connectors/kit/tables/sink_transactions.h"

#include <stdexcept>
#include <utility>

namespace detoast {

Progress progress_of(std::span<const ProgressRow> rows, std::string_view pipeline) {
  Progress progress;
  for (const ProgressRow& row : rows) {
    if (row.pipeline != pipeline) continue;
    if (row.format > progress_format)
      throw Error(ErrorKind::usage, "the position in the sink was written by a newer detoast", "Upgrade detoast");
    if (row.name == position_note) {
      progress.checkpoint = parse_position(row.value);
    } else {
      progress.notes[row.name] = row.value;
    }
  }
  return progress;
}

std::string_view SinkTransactions::note(std::string_view name) const {
  const auto found = stored_.notes.find(name);
  return found == stored_.notes.end() ? std::string_view() : found->second;
}

void SinkTransactions::wrote(bool within_transaction) {
  if (!within_transaction || has_sent_a_part_) queue_.send();
}

void SinkTransactions::save_note(const Note& note) {
  if (stored_.change(note)) unsaved_notes_[std::string(note.name)] = note.bytes;
}

void SinkTransactions::end_transaction(Position position) {
  queue_.send();
  has_sent_a_part_ = false;
  whole_until_ = position;
}

void SinkTransactions::commit_whole_ones() {
  queue_.settle();
  if (has_sent_a_part_) return;
  const bool has_moved = whole_until_ && whole_until_ != stored_.checkpoint;
  if (!has_moved && unsaved_notes_.empty() && !queue_.is_in_transaction()) return;
  // Once the position is stored, the events before it do not come again: for their dead letters this is the last
  // commit.
  Changes none;
  if (dead_letters_ != nullptr && !dead_letters_->commit({whole_until_, none, false, true}))
    throw std::logic_error("the dead letters are not durable after their last commit");
  if (has_moved) unsaved_notes_[position_note] = to_string(*whole_until_);
  queue_.commit(std::exchange(unsaved_notes_, {}));
  stored_.checkpoint = whole_until_;
}

void SinkTransactions::catch_up() {
  if (queue_.has_unsent()) {
    commit_whole_ones();
    has_sent_a_part_ = true;
    queue_.send();
  }
  queue_.settle();
}

bool SinkTransactions::commit(const Commit& commit) {
  if (!commit.within_transaction) whole_until_ = commit.checkpoint;
  commit_whole_ones();
  if (commit.within_transaction && !commit.last) catch_up();
  return !commit.within_transaction;
}

bool SinkTransactions::make_way_for_change(const QualifiedName& table) {
  commit_whole_ones();
  if (!has_sent_a_part_ && !queue_.has_unsent_for(table)) return false;
  queue_.roll_back();
  has_sent_a_part_ = false;
  return true;
}

}  // namespace detoast
