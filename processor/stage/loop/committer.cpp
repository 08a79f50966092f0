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
// While input is waiting, a batch may stay open this many times as long as the sink took for the last commit.
constexpr int age_in_commits = 10;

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
  batch_.is_put_off = false;
  batch_.shares_position = item.shares_position;
  batch_.within_transaction = item.within_transaction;
}

bool Committer::is_due() const {
  if (!may_close()) return false;
  if (batch_.awaits_transaction_end && !batch_.within_transaction) return true;
  const std::size_t staged_bytes = state_.changes().size_bytes();
  if (options_.sink_streams) return staged_bytes >= options_.batch_bytes / 2;
  const std::size_t output_bytes = options_.sink_has_rows ? 0 : batch_.output_bytes;
  return std::max(output_bytes, parts_.sink.held_bytes()) + staged_bytes >= options_.batch_bytes;
}

void Committer::make_room() {
  settle();
  const Clock::time_point worthwhile =
      batch_.opened_at.value_or(Clock::now()) + parts_.sink.commit_cost() * age_in_commits;
  if (Clock::now() < std::min(worthwhile, deadline()) && !has_taken_requests_ &&
      parts_.sink.take_changes(state_.changes())) {
    state_.spill();
  } else {
    close(Close::overlapped);
  }
}

Committer::Clock::time_point Committer::deadline() const {
  const auto worthwhile = std::chrono::ceil<milliseconds>(last_commit_.ended - last_commit_.began) * age_in_commits;
  const milliseconds age = std::clamp(worthwhile, options_.min_batch_age, options_.max_batch_age);
  return batch_.opened_at.value_or(Clock::now()) + std::min(age, parts_.sink.max_batch_age());
}

milliseconds Committer::patience() const {
  // The loop waits for the sink instead.
  if (awaits_sink()) return {};
  if (is_open() && batch_.is_put_off) return idle_wait;
  if (!is_open() && !is_settled()) return linger;
  if (!is_open()) return Clock::now() - last_commit_.ended < long_idleness ? idle_wait : long_idle_wait;
  // Input that came during the last commit has been gathering since that began.
  const Clock::time_point opened_at = *batch_.opened_at;
  const Clock::time_point since = opened_at - last_commit_.ended < linger ? last_commit_.began : opened_at;
  return Clock::now() - since < max_lingering_age ? linger : milliseconds(0);
}

void Committer::mark_checkpoint() {
  if (!checkpoint_) return;
  for (const Note& note : parts_.source.mark(*checkpoint_)) {
    stage_note(state_, note);
    // A sink that is ahead has a later one.
    if (checkpoint_ >= delivered_) parts_.sink.save_note(note);
  }
}

void Committer::close(Close how) {
  const bool last = how == Close::stopped || how == Close::finished;
  settle();
  const Clock::time_point began = Clock::now();
  mark_checkpoint();
  // The sink's position must not fall back while the state catches up with it.
  const Checkpoint reached = std::max(checkpoint_, delivered_);
  const bool commits = parts_.sink.commit(
      {reached, state_.changes(), batch_.within_transaction, last, how != Close::overlapped || has_taken_requests_});
  batch_.is_put_off = !commits && !batch_.within_transaction;
  batch_.awaits_transaction_end = !commits && batch_.within_transaction;
  batch_.output_bytes = 0;
  if (commits && (how == Close::finished || !options_.all_or_nothing)) {
    begin_commit(how, began);
  } else if (!last) {
    if (state_.changes().size_bytes() >= options_.batch_bytes / 2) state_.spill();
    batch_.opened_at = Clock::now();
  }
}

void Committer::begin_commit(Close how, Clock::time_point began) {
  if (checkpoint_) stage_position(state_, *checkpoint_);
  // A row far larger than a batch is not held while the next is read.
  const bool is_overlapped = how == Close::overlapped && !has_taken_requests_ &&
                             state_.changes().size_bytes() <= options_.batch_bytes + Batch::max_bytes;
  commit_ = {Step::sink, checkpoint_, began, is_overlapped, std::exchange(has_taken_requests_, false)};
  state_.seal();
  tally_.seal();
  batch_.opened_at.reset();
  is_overlapped ? follow_sink({}) : settle();
}

void Committer::follow(milliseconds wait) {
  follow_sink(wait);
  follow_state(false);
}

void Committer::settle() {
  while (awaits_sink()) follow_sink(std::chrono::seconds(1));
  follow_state(true);
}

void Committer::follow_sink(milliseconds wait) {
  if (!awaits_sink()) return;
  commit_.step = Step::failed;
  if (!parts_.sink.end_commit(state_.sealed(), wait)) {
    commit_.step = Step::sink;
    return;
  }
  last_commit_ = {commit_.began, Clock::now()};
  commit_.is_overlapped ? state_.begin_commit() : state_.commit_sealed();
  commit_.step = Step::state;
}

void Committer::follow_state(bool wait) {
  if (commit_.step != Step::state || !state_.end_commit(wait)) return;
  const RunningCommit ended = std::exchange(commit_, {});
  tally_.commit();
  has_progressed_ = true;
  gauges_.committed(Clock::now() - ended.began);
  if (ended.has_requests) parts_.requests->settle();
  parts_.source.acknowledge(ended.checkpoint);
}

}  // namespace detoast
