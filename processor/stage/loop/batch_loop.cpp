#include "processor/stage/loop/batch_loop.h"

#include <fmt/core.h>

#include <algorithm>
#include <future>
#include <utility>

#include "processor/base/counted.h"
#include "processor/base/log.h"
#include "processor/base/out_of_memory.h"
#include "processor/base/signals.h"
#include "processor/stage/loop/lookup_round.h"
#include "processor/stage/state/resume.h"

namespace detoast {
namespace {

using std::chrono::milliseconds;

// How long tables have to show up before an option that names none of them is warned of.
constexpr milliseconds rules_patience{5000};
// While the sink commits and there is no input, the source is asked this often.
constexpr milliseconds sink_wait{5};
constexpr milliseconds first_retry_delay{100};
constexpr milliseconds max_retry_delay{10'000};

bool is_worth_a_look_at_the_clock(const Item& item, std::size_t index) {
  return item.size_bytes > 4096 || index % 64 == 63;
}

}  // namespace

BatchLoop::BatchLoop(const LoopParts& parts, LoopOptions options)
    : parts_(parts), options_(std::move(options)), state_(parts.store), stage_(state_, stage_options()) {}

StageOptions BatchLoop::stage_options() {
  StageOptions stage = options_.stage;
  stage.look_up = parts_.lookup != nullptr;
  stage.stop_on_miss = options_.on_miss == OnMiss::stop;
  if (!options_.splits_values) return stage;
  stage.spill = [this] {
    committer_.settle();
    state_.spill();
  };
  return stage;
}

bool BatchLoop::run() {
  try {
    while (!try_to_run()) parts_.stop.check();
  } catch (const Error& error) {
    gauges_.enter(Gauges::Phase::stopping);
    if (error.kind() != ErrorKind::stopped) throw;
    stopping_ = true;
  }
  gauges_.enter(stopping_ || failure_ ? Gauges::Phase::stopping : Gauges::Phase::finished);
  if (failure_) throw Error(*failure_);
  return !stopping_;
}

// Returns false if it has to start again.
bool BatchLoop::try_to_run() {
  try {
    start();
    pump();
    return !failure_ || !parts_.source.goes_on_after(*failure_);
  } catch (const Gap& gap) {
    save_gap(gap);
    throw;
  } catch (const NewPlan& plan) {
    save_progress();
    log::info(plan.what());
  } catch (const Error& error) {
    if (parts_.source.goes_on_after(error)) {
      save_progress_if_possible();
      return false;
    }
    save_progress();
    const bool may_wait = has_started_ || options_.waits_to_start || error.code() == std::string_view(codes::long_wait);
    if (!may_wait && error.code() == std::string_view("outage") && error.fix().empty())
      throw error.reworded(error.kind(), error.cause(), "Check the server's address and that it runs, and start again");
    if (error.kind() != ErrorKind::transient || !may_wait) throw;
    back_off(error);
  }
  return false;
}

void BatchLoop::start() {
  failure_.reset();
  state_.discard();
  stage_.reload();
  tally_.roll_back();
  if (parts_.requests != nullptr) parts_.requests->put_back();
  committer_.abandon();
  stopping_ = false;
  consistent_ = true;
  parts_.source.claim();
  Resume resume = load_resume(state_);
  resume.sink = parts_.sink.recover();
  committer_.start(resume.checkpoint, parts_.source.rewind(resume));
  has_started_ = true;
  gauges_.enter(Gauges::Phase::running);
}

void BatchLoop::pump() {
  for (;;) {
    if (parts_.stop.requested() && !stopping_) {
      stopping_ = true;
      parts_.source.stop(nullptr);
    }
    follow_hangups();
    pass_on_backfills();
    batch_.clear();
    looked_up_.clear();
    if (!parts_.source.read(batch_, committer_.patience())) break;
    if (batch_.scopes) {
      commit_all();
      stage_.reload(*batch_.scopes);
    }
    carry_out_requests();
    if (parts_.catalog != nullptr) retry_in_place([&] { parts_.catalog->check(batch_.items()); });
    process(batch_.items());
    if (batch_.wants_commit) {
      commit_all();
    } else if (committer_.is_old()) {
      close_batch(Close::overlapped);
    } else if (batch_.empty()) {
      use_pause();
    }
    committer_.follow();
    gauges_.handled(batch_.items());
    if (batch_.empty() && Clock::now() - began_ > rules_patience && gauges_.is_caught_up()) check_rules();
    if (!committer_.is_open() && batch_.empty() && committer_.is_settled() && state_.is_committed()) {
      if (stage_.sweep()) {
        committer_.open();
      } else {
        state_.reclaim(false);
      }
    }
  }
  finish();
}

// No input is waiting. What comes before the sink's commit has ended still joins the open batch.
void BatchLoop::use_pause() {
  if (committer_.awaits_sink()) {
    committer_.follow(sink_wait);
  } else if (committer_.is_open()) {
    close_batch(Close::overlapped);
  } else {
    committer_.settle();
    parts_.sink.tend();
  }
}

void BatchLoop::commit_all() { committer_.is_open() ? close_batch(Close::whole) : committer_.settle(); }

void BatchLoop::process(std::span<Item> items) {
  for (std::size_t i = 0; i < items.size(); ++i) {
    const Admission admission = parts_.waiting != nullptr ? parts_.waiting->admit(items[i]) : Admission::now;
    if (admission == Admission::later) continue;
    committer_.open();
    if (admission == Admission::hand_over) {
      consistent_ = false;
      parts_.waiting->resume(stage_.hand_over(items[i].event));
      consistent_ = true;
    } else if (!handle(items.subspan(i))) {
      return;
    }
    // Under a broker's quota, one read can take longer than a transaction may.
    if (options_.has_timed_transactions && is_worth_a_look_at_the_clock(items[i], i) && committer_.may_close() &&
        committer_.is_old()) {
      close_batch(Close::overlapped);
    }
    if (!committer_.is_due()) continue;
    consistent_ = false;
    committer_.make_room();
    consistent_ = true;
  }
}

// Handles the first of `items`; the others are only looked at, to share a lookup. Returns false if it stops the run.
bool BatchLoop::handle(std::span<Item> items) try {
  const Item& item = items.front();
  const Outcome outcome = item.control == nullptr && item.unreadable.empty() ? apply_with_lookups(items) : Outcome{};
  consistent_ = false;
  const bool waits = outcome.verdict == Verdict::wait_for_handoff;
  std::optional<Error> failure;
  if (item.control != nullptr) {
    stage_.apply(*item.control);
  } else if (waits) {
    parts_.waiting->pause(item, outcome.handoff);
  } else if (outcome.verdict == Verdict::drop) {
    parts_.sink.drop(item);
    ++tally_.dropped;
  } else if (!committer_.is_replay(item) && item.event.capture.purpose != Purpose::store) {
    failure = delivery_.deliver(item);
  } else if (!item.unreadable.empty()) {
    stage_.forget_row(item.event, split_names(item.unchanged_columns));
  }
  if (failure) {
    failure_ = failure;
    parts_.source.stop(&item);
  } else if (!waits) {
    if (!outcome.handoff.empty()) parts_.waiting->resume(outcome.handoff);
    committer_.add(item);
  }
  consistent_ = true;
  return !failure;
} catch (const std::bad_alloc&) {
  const Item& item = items.front();
  Error error = out_of_memory_error(fmt::format("{}, in {}", parts_.source.locate(item), item.event.table.label));
  error.set_table(item.event.table.label);
  error.set_position(delivery_.position_of(item));
  throw Error(error);
}

Outcome BatchLoop::apply_with_lookups(std::span<Item> items) {
  for (;;) {
    consistent_ = false;
    const Outcome outcome = stage_.apply(items.front().event);
    if (outcome.verdict != Verdict::wait_for_lookup) return outcome;
    consistent_ = true;
    retry_in_place([&] { look_up(items); });
    committer_.open();
  }
}

void BatchLoop::look_up(std::span<Item> items) {
  std::vector<LookupRequest> requests = plan_lookup_round(stage_, items, looked_up_, options_.batch_bytes);
  const auto fetch = [&] {
    if (!requests.empty()) parts_.lookup->fetch(requests, looked_up_, options_.batch_bytes);
    items.front().event.looked_up.tried = true;
  };
  if (!options_.has_timed_transactions) return fetch();
  // A lookup can take any time, but most are quick, and a commit for each would cost far more.
  std::future<void> fetched = std::async(std::launch::async, fetch);
  if (fetched.wait_until(committer_.deadline()) != std::future_status::ready || committer_.is_old()) commit_all();
  fetched.get();
}

// For questions to the source's database, since a pipe cannot be rewound.
void BatchLoop::retry_in_place(const std::function<void()>& query) {
  for (;;) {
    try {
      return query();
    } catch (const NewPlan&) {
      throw;
    } catch (const Error& error) {
      // A failed commit is no matter of the database.
      if (error.kind() != ErrorKind::transient || !consistent_ || committer_.has_failed()) throw;
      close_batch(Close::whole);
      back_off(error);
      gauges_.enter(Gauges::Phase::running);
    }
  }
}

void BatchLoop::follow_hangups() {
  const unsigned count = hangups();
  if (std::exchange(hangups_, count) == count) return;
  parts_.sink.reopen();
  parts_.source.reload();
}

// Between batches, so that the source's notes follow those of all the items that it has given.
void BatchLoop::pass_on_backfills() {
  if (parts_.requests == nullptr || parts_.backfills == nullptr || stopping_ || failure_) return;
  if (!parts_.backfills->takes_backfills_now()) return;
  consistent_ = false;
  for (const BackfillRequest& request : parts_.requests->take_backfills()) {
    committer_.open_for_request();
    for (const Note& note : parts_.backfills->backfill(request)) committer_.add_note(note);
  }
  consistent_ = true;
}

void BatchLoop::carry_out_requests() {
  if (parts_.requests == nullptr) return;
  for (const ForgetRequest& request : parts_.requests->take()) {
    committer_.open_for_request();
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

void BatchLoop::close_batch(Close how) {
  consistent_ = false;
  committer_.close(how);
  consistent_ = true;
}

void BatchLoop::check_rules() {
  RuleCheck& check = parts_.rule_check != nullptr ? *parts_.rule_check : own_rule_check_;
  if (check.is_due()) check.see(this, stage_.known_tables());
}

void BatchLoop::finish() {
  check_rules();
  carry_out_requests();
  close_batch(stopping_ || failure_ ? Close::stopped : Close::finished);
  if (stopping_ || failure_ || !state_.is_committed()) return;
  while (!parts_.stop.requested() && stage_.sweep()) close_batch(Close::finished);
  state_.reclaim(true);
}

// Commits what was done before an error, so that it is not sent again.
void BatchLoop::save_progress() {
  try {
    committer_.settle();
    if (!consistent_ || committer_.has_failed() || !committer_.is_open() || !committer_.may_close()) return;
    stopping_ = true;
    close_batch(Close::stopped);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::transient) throw;
  }
}

void BatchLoop::save_progress_if_possible() {
  try {
    save_progress();
  } catch (const Error& error) {
    log::warn(error.what(), log::Fields::of(error));
  }
}

void BatchLoop::save_gap(const Gap& gap) {
  save_progress_if_possible();
  state_.discard();
  const std::string cause = gap.cause();
  stage_note(state_, {Gap::note_name, cause});
  state_.commit();
}

void BatchLoop::back_off(const Error& error) {
  parts_.stop.check();
  if (committer_.take_progress()) retry_delay_ = {};
  retry_delay_ = std::clamp(retry_delay_ * 2, first_retry_delay, max_retry_delay);
  log::warn(fmt::format("{}; trying again in {:.1f} s", error.what(), static_cast<double>(retry_delay_.count()) / 1e3),
            log::Fields::of(error));
  gauges_.enter(Gauges::Phase::retrying, error.what());
  parts_.stop.sleep(retry_delay_);
}

}  // namespace detoast
