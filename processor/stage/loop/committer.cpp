#include "processor/stage/loop/committer.h"

#include <algorithm>
#include <utility>

#include "processor/stage/state/resume.h"

namespace detoast {
namespace {

using std::chrono::milliseconds;

// How long input may run dry before an open batch is closed, and up to what age of the batch.
constexpr milliseconds linger{2};
constexpr milliseconds max_lingering_age{10};
constexpr milliseconds idle_wait{100};
// Input ends a wait at once, so a longer one delays only requests and a stop.
constexpr milliseconds long_idle_wait{300};
constexpr milliseconds long_idleness{2000};

}  // namespace

void Committer::start(const Checkpoint& checkpoint, const Checkpoint& delivered) {
  checkpoint_ = checkpoint;
  delivered_ = delivered;
  last_commit_ = {Clock::now(), Clock::now()};
}

void Committer::open_for_request() {
  has_taken_requests_ = true;
  open();
}

void Committer::add_note(const Note& note) {
  note.is_for_sink ? parts_.sink.save_note(note) : stage_note(state_, note);
}

void Committer::add(const Item& item) {
  if (item.note) add_note(*item.note);
  if (item.position && !item.shares_position) checkpoint_ = item.position;
  if (item.position && !item.within_transaction && !is_replay(item)) parts_.sink.end_transaction(*item.position);
  batch_.shares_position = item.shares_position;
  batch_.within_transaction = item.within_transaction;
}

bool Committer::is_due() const {
  if (!may_close()) return false;
  if (batch_.awaits_transaction_end && !batch_.within_transaction) return true;
  const std::size_t output = std::max(batch_.output_bytes, parts_.sink.held_bytes());
  return output / options_.output_discount + state_.changes().size_bytes() >= options_.batch_bytes;
}

milliseconds Committer::patience() const {
  if (!is_open() && committing_) return linger;
  if (!is_open()) return Clock::now() - last_commit_.ended < long_idleness ? idle_wait : long_idle_wait;
  // Input that came during the last commit has been gathering since that began.
  const Clock::time_point opened_at = *batch_.opened_at;
  const Clock::time_point since = opened_at - last_commit_.ended < linger ? last_commit_.began : opened_at;
  return Clock::now() - since < max_lingering_age ? linger : milliseconds(0);
}

void Committer::mark_checkpoint() {
  std::optional<Note> note = checkpoint_ ? parts_.source.mark(*checkpoint_) : std::nullopt;
  if (!note) return;
  stage_note(state_, *note);
  // A sink that is ahead has a later one.
  if (checkpoint_ >= delivered_) parts_.sink.save_note(*note);
}

void Committer::close(Close how) {
  const bool last = how == Close::stopped || how == Close::finished;
  end_commit(true);
  const Clock::time_point began = Clock::now();
  mark_checkpoint();
  // The sink's position must not fall back while the state catches up with it.
  const Checkpoint reached = std::max(checkpoint_, delivered_);
  const bool durable = parts_.sink.commit({reached, state_.changes(), batch_.within_transaction, last});
  batch_.awaits_transaction_end = !durable && batch_.within_transaction;
  if (durable && (how == Close::finished || !options_.all_or_nothing)) {
    commit_state(how);
    tally_.commit();
    ++commits_;
    last_commit_ = {began, Clock::now()};
    gauges_.committed(last_commit_.ended - began);
    batch_.opened_at.reset();
  } else if (!last) {
    if (state_.changes().size_bytes() >= options_.batch_bytes / 2) state_.spill();
    batch_.opened_at = Clock::now();
  }
  batch_.output_bytes = 0;
}

void Committer::commit_state(Close how) {
  if (checkpoint_) stage_position(state_, *checkpoint_);
  // A row far larger than a batch is not held while the next is read.
  if (how == Close::overlapped && !has_taken_requests_ &&
      state_.changes().size_bytes() <= options_.batch_bytes + Batch::max_bytes) {
    state_.begin_commit();
    committing_.emplace(checkpoint_);
    return;
  }
  state_.commit();
  if (std::exchange(has_taken_requests_, false)) parts_.requests->settle();
  parts_.source.acknowledge(checkpoint_);
}

void Committer::end_commit(bool wait) {
  if (!committing_ || !state_.end_commit(wait)) return;
  const Checkpoint reached = *committing_;
  committing_.reset();
  parts_.source.acknowledge(reached);
}

}  // namespace detoast
