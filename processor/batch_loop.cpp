#include "processor/batch_loop.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "processor/counted.h"
#include "processor/flags.h"
#include "processor/joined.h"
#include "processor/log.h"
#include "processor/lookup_round.h"
#include "processor/state/resume.h"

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
// How long tables have to show up before an option that names none of them is warned of.
constexpr milliseconds rules_patience{5000};
constexpr milliseconds first_retry_delay{100};
constexpr milliseconds max_retry_delay{10'000};

StageOptions stage_options(const LoopParts& parts, const LoopOptions& options) {
  StageOptions stage = options.stage;
  stage.look_up = parts.lookup != nullptr;
  stage.stop_on_miss = options.on_miss == OnMiss::stop;
  return stage;
}

std::string describe_miss(const Event& event, std::string_view columns, const ColumnRules& rules) {
  const ColumnRules::Columns remembered = rules.all({event.table.label, event.topic.source_table});
  const std::vector<std::string> names = split_names(columns);
  const bool is_left_out =
      !remembered.empty() && std::ranges::count(select_columns(remembered, {names.begin(), names.end()}), false) > 0;
  return fmt::format("no value is known for {} of {}{}{}", columns,
                     event.table.label.empty() ? "the row" : event.table.label, event.key ? "" : ", which has no key",
                     is_left_out ? " (--columns names only " + joined(remembered, ", ", &NamePattern::text) + ")" : "");
}

}  // namespace

BatchLoop::BatchLoop(const LoopParts& parts, LoopOptions options)
    : parts_(parts),
      options_(std::move(options)),
      state_(parts.store),
      stage_(state_, stage_options(parts, options_)) {}

bool BatchLoop::run() {
  try {
    for (;;) {
      try {
        start();
        pump();
        break;
      } catch (const Gap& gap) {
        save_gap(gap);
        throw;
      } catch (const Error& error) {
        save_progress();
        if (error.kind() != ErrorKind::transient || !(has_started_ || options_.waits_to_start)) throw;
        back_off(error);
      }
    }
  } catch (const Error& error) {
    meter_.enter(Gauges::Phase::stopping);
    if (error.kind() != ErrorKind::stopped) throw;
    stopping_ = true;
  }
  meter_.enter(stopping_ || failure_ ? Gauges::Phase::stopping : Gauges::Phase::finished);
  if (failure_) throw Error(*failure_);
  return !stopping_;
}

void BatchLoop::start() {
  state_.discard();
  stage_.reload();
  tally_.roll_back();
  if (parts_.requests != nullptr) parts_.requests->put_back();
  opened_at_.reset();
  output_bytes_ = 0;
  within_transaction_ = is_between_positions_ = awaits_transaction_end_ = stopping_ = false;
  failure_.reset();
  consistent_ = true;
  parts_.source.claim();
  Resume resume = load_resume(state_);
  resume.sink = parts_.sink.recover();
  checkpoint_ = resume.checkpoint;
  parts_.source.rewind(resume);
  delivered_ = parts_.source.honours_sink_position() ? resume.sink.checkpoint : std::nullopt;
  has_started_ = true;
  last_commit_ = {Clock::now(), Clock::now()};
  meter_.enter(Gauges::Phase::running);
}

void BatchLoop::pump() {
  for (;;) {
    if (parts_.stop.requested() && !stopping_) {
      stopping_ = true;
      parts_.source.stop(nullptr);
    }
    pass_on_backfills();
    batch_.clear();
    looked_up_.clear();
    if (!parts_.source.read(batch_, patience())) break;
    if (batch_.scopes) {
      if (opened_at_) close_batch(Close::whole);
      stage_.reload(*batch_.scopes);
    }
    carry_out_requests();
    if (parts_.catalog != nullptr) retry_in_place([&] { parts_.catalog->check(batch_.items()); });
    process(batch_.items());
    if (batch_.empty() && Clock::now() - began_ > rules_patience && parts_.source.is_following()) check_rules();
    if (opened_at_ && batch_.empty()) close_batch(Close::whole);
    if (opened_at_ && Clock::now() - *opened_at_ >= options_.batch_age) close_batch(Close::overlapped);
    end_commit(batch_.empty());
    meter_.handled(batch_.items());
    if (!opened_at_ && batch_.empty() && state_.is_committed()) {
      if (stage_.tidy()) {
        opened_at_ = Clock::now();
      } else {
        state_.reclaim(false);
      }
    }
  }
  finish();
}

milliseconds BatchLoop::patience() const {
  if (!opened_at_ && committing_) return linger;
  if (!opened_at_) return Clock::now() - last_commit_.ended < long_idleness ? idle_wait : long_idle_wait;
  // Input that came during the last commit has been gathering since that began.
  const Clock::time_point since = *opened_at_ - last_commit_.ended < linger ? last_commit_.began : *opened_at_;
  return Clock::now() - since < max_lingering_age ? linger : milliseconds(0);
}

void BatchLoop::process(std::span<Item> items) {
  for (std::size_t i = 0; i < items.size(); ++i) {
    const Admission admission = parts_.source.admit(items[i]);
    if (admission == Admission::later) continue;
    if (!opened_at_) opened_at_ = Clock::now();
    if (admission == Admission::hand_over) {
      consistent_ = false;
      parts_.source.resume(stage_.hand_over(items[i].event));
      consistent_ = true;
    } else if (!handle(items.subspan(i))) {
      return;
    }
    if (must_close()) close_batch(Close::overlapped);
  }
}

bool BatchLoop::must_close() const {
  if (is_between_positions_) return false;
  if (awaits_transaction_end_ && !within_transaction_) return true;
  const std::size_t output = std::max(output_bytes_, parts_.sink.held_bytes());
  return output / options_.output_discount + state_.changes().size_bytes() >= options_.batch_bytes;
}

// Handles the first of `items`; the others are only looked at, to share a lookup. Returns false if it stops the run.
bool BatchLoop::handle(std::span<Item> items) {
  Item& item = items.front();
  const bool is_replay = item.position && item.position <= delivered_;

  const Outcome outcome = item.unreadable.empty() ? apply_with_lookups(items) : Outcome{};
  consistent_ = false;
  const bool waits = outcome.verdict == Verdict::wait_for_handoff;
  bool accepted = true;
  if (waits) {
    parts_.source.pause(item, outcome.handoff);
  } else if (outcome.verdict == Verdict::drop) {
    parts_.sink.drop(item);
    ++tally_.dropped;
  } else if (item.event.is_emitted() && !is_replay) {
    accepted = deliver(item);
  }
  if (accepted && !waits) {
    if (!outcome.handoff.empty()) parts_.source.resume(outcome.handoff);
    if (item.note) take_note(*item.note);
    if (item.position && !item.shares_position) checkpoint_ = item.position;
    if (item.position && !item.within_transaction && !is_replay) parts_.sink.end_transaction(*item.position);
    is_between_positions_ = item.shares_position;
    within_transaction_ = item.within_transaction;
  }
  consistent_ = true;
  return accepted;
}

Outcome BatchLoop::apply_with_lookups(std::span<Item> items) {
  for (;;) {
    consistent_ = false;
    const Outcome outcome = stage_.apply(items.front().event);
    if (outcome.verdict != Verdict::wait_for_lookup) return outcome;
    if (options_.commit_before_lookups) close_batch(Close::whole);
    consistent_ = true;
    retry_in_place([&] { run_lookup_round(stage_, *parts_.lookup, items, looked_up_, options_.batch_bytes); });
    if (!opened_at_) opened_at_ = Clock::now();
  }
}

// For questions to the source's database, since a pipe cannot be rewound.
void BatchLoop::retry_in_place(const std::function<void()>& query) {
  for (;;) {
    try {
      return query();
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::transient) throw;
      close_batch(Close::whole);
      back_off(error);
      meter_.enter(Gauges::Phase::running);
    }
  }
}

// Returns false if the item stops the run.
bool BatchLoop::deliver(const Item& item) {
  const Event& event = item.event;
  const char* const set_aside = "To set such records aside and go on, use --on-miss dead-letter";
  const char* const go_on = "To go on past such events, use --on-miss keep or --on-miss dead-letter";
  if (!item.unreadable.empty()) return reject(item, std::string(item.unreadable), set_aside);
  output_bytes_ += item.size_bytes;
  bool missed = false;
  for (const Cell& cell : event.cells) {
    if (cell.presence == Presence::withheld) output_bytes_ += cell.bytes.size();
    if (cell.fill != Fill::unresolved) continue;
    missed = true;
    if (options_.on_miss != OnMiss::stop && tally_.is_first_miss(event, cell)) {
      log::warn(fmt::format("{}: {}; {} (said once for each column)", parts_.source.locate(item),
                            describe_miss(event, cell.name, options_.stage.columns),
                            options_.on_miss == OnMiss::keep ? "the marker stays" : "the event is dead-lettered"));
    }
  }
  tally_.count(event);
  if (event.topic.stray_markers > 0 && !missed) {
    const std::string reason = "the record has a marker, but not in a row of any shape that detoast can fill";
    if (options_.on_miss != OnMiss::keep) return reject(item, reason, go_on);
    if (tally_.is_first_miss(event, {}))
      log::warn(fmt::format("{}: {}; the marker stays (said once for each topic)", parts_.source.locate(item), reason));
  }
  if (missed && options_.on_miss != OnMiss::keep) {
    return reject(item, describe_miss(event, flagged_columns(event, unresolved_flag), options_.stage.columns), go_on);
  }
  try {
    parts_.sink.write(item);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::input) throw;
    return reject(item, error.what(), set_aside);
  }
  return true;
}

bool BatchLoop::reject(const Item& item, const std::string& reason, const std::string& fix) {
  const std::string cause = fmt::format("{}: {}", parts_.source.locate(item), reason);
  if (options_.on_miss != OnMiss::dead_letter || item.is_misuse) {
    failure_ = item.is_misuse ? Error(ErrorKind::usage, cause) : Error(ErrorKind::input, cause, fix);
    parts_.source.stop(&item);
    return false;
  }
  output_bytes_ += item.size_bytes;
  parts_.sink.dead_letter(item, reason);
  if (item.is_remainder) return true;
  constexpr std::uint64_t max_warnings = 100;
  ++tally_.dead_letters;
  const char* consequence = "";
  if (!item.unreadable.empty()) {
    stage_.distrust(item.event, split_names(item.unchanged_columns));
    consequence = item.event.key ? ", and the values that it may have changed are forgotten"
                                 : ". If it changed a row, run detoast state forget";
  }
  // A miss has had its warning.
  const bool is_miss = std::ranges::count(item.event.cells, Fill::unresolved, &Cell::fill) > 0;
  if (tally_.dead_letters <= max_warnings && !is_miss) log::warn(cause + "; it is dead-lettered" + consequence);
  return true;
}

void BatchLoop::take_note(const Note& note) { note.is_for_sink ? parts_.sink.keep(note) : stage_note(state_, note); }

// Between batches, so that the source's notes follow those of all the items that it has given.
void BatchLoop::pass_on_backfills() {
  if (parts_.requests == nullptr || stopping_ || failure_ || !parts_.source.takes_backfills()) return;
  consistent_ = false;
  for (const BackfillRequest& request : parts_.requests->take_backfills()) {
    has_taken_requests_ = true;
    if (!opened_at_) opened_at_ = Clock::now();
    for (const Note& note : parts_.source.backfill(request)) take_note(note);
  }
  consistent_ = true;
}

void BatchLoop::carry_out_requests() {
  if (parts_.requests == nullptr) return;
  for (const ForgetRequest& request : parts_.requests->take()) {
    has_taken_requests_ = true;
    if (!opened_at_) opened_at_ = Clock::now();
    if (request.tables.empty()) log::info(fmt::format("forgot the values of {}", counted(stage_.forget({}), "table")));
    for (const std::string& name : request.tables) {
      if (stage_.forget(name) > 0) {
        log::info(fmt::format("forgot the values of {}", name));
      } else {
        log::warn(fmt::format("asked to forget {}, but the state has no such table", name));
      }
    }
  }
}

void BatchLoop::mark_checkpoint() {
  std::optional<Note> note = checkpoint_ ? parts_.source.mark(*checkpoint_) : std::nullopt;
  if (!note) return;
  stage_note(state_, *note);
  // A sink that is ahead has a later one.
  if (checkpoint_ >= delivered_) parts_.sink.keep(*note);
}

void BatchLoop::close_batch(Close how) {
  const bool last = how == Close::last;
  consistent_ = false;
  end_commit(true);
  const Clock::time_point began = Clock::now();
  mark_checkpoint();
  // The sink's position must not fall back while the state catches up with it.
  const Checkpoint reached = std::max(checkpoint_, delivered_);
  const bool durable = parts_.sink.commit({reached, state_.changes(), within_transaction_, last});
  awaits_transaction_end_ = !durable && within_transaction_;
  const bool complete = last && !stopping_ && !failure_;
  if (durable && (complete || !options_.all_or_nothing)) {
    commit_state(how);
    tally_.commit();
    last_commit_ = {began, Clock::now()};
    meter_.committed(last_commit_.ended - began);
    opened_at_.reset();
    retry_delay_ = {};
  } else if (!last) {
    if (state_.changes().size_bytes() >= options_.batch_bytes / 2) state_.spill();
    opened_at_ = Clock::now();
  }
  output_bytes_ = 0;
  consistent_ = true;
}

void BatchLoop::commit_state(Close how) {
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

void BatchLoop::end_commit(bool wait) {
  if (!committing_ || !state_.end_commit(wait)) return;
  const Checkpoint reached = *committing_;
  committing_.reset();
  parts_.source.acknowledge(reached);
}

void BatchLoop::check_rules() {
  std::erase_if(options_.unchecked_rules, std::mem_fn(&ColumnRules::empty));
  const std::vector<KnownTable> tables =
      options_.unchecked_rules.empty() ? std::vector<KnownTable>() : stage_.known_tables();
  if (tables.empty()) return;
  for (const ColumnRules& rules : std::exchange(options_.unchecked_rules, {})) {
    for (const std::string& message : rules.unmatched(tables, "that has had a row so far")) log::warn(message);
  }
}

void BatchLoop::finish() {
  check_rules();
  carry_out_requests();
  close_batch(Close::last);
  if (stopping_ || failure_ || !state_.is_committed()) return;
  while (!parts_.stop.requested() && stage_.tidy()) close_batch(Close::last);
  state_.reclaim(true);
}

// Commits what was done before an error, so that it is not sent again.
void BatchLoop::save_progress() {
  end_commit(true);
  if (!consistent_ || !opened_at_ || is_between_positions_) return;
  stopping_ = true;
  try {
    close_batch(Close::last);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::transient) throw;
  }
}

void BatchLoop::save_gap(const Gap& gap) {
  try {
    save_progress();
  } catch (const Error& error) {
    log::warn(error.what());
  }
  state_.discard();
  const std::string cause = gap.cause();
  stage_note(state_, {Gap::note_name, cause});
  state_.commit();
}

void BatchLoop::back_off(const Error& error) {
  parts_.stop.check();
  retry_delay_ = std::clamp(retry_delay_ * 2, first_retry_delay, max_retry_delay);
  log::warn(fmt::format("{}; trying again in {:.1f} s", error.what(), static_cast<double>(retry_delay_.count()) / 1e3));
  meter_.enter(Gauges::Phase::retrying, error.what());
  parts_.stop.sleep(retry_delay_);
}

}  // namespace detoast
