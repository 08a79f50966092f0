#include "processor/stage/loop/gauge_updater.h"

#include <algorithm>

#include "processor/base/log.h"

namespace detoast {

void GaugeUpdater::enter(Gauges::Phase phase, std::string problem) {
  gauges_.phase = phase;
  gauges_.problem = std::move(problem);
  if (phase == Gauges::Phase::retrying) ++gauges_.retries;
  if (phase != Gauges::Phase::stopping) gauges_.is_caught_up = false;
  post();
}

void GaugeUpdater::handled(std::span<const Item> items) {
  const auto is_change = [](const Item& item) {
    return item.event.commit_time_us > 0 && item.event.op != Op::snapshot;
  };
  const auto last = std::find_if(items.rbegin(), items.rend(), is_change);
  const Gauges::Clock::time_point now = Gauges::Clock::now();
  if (last != items.rend()) {
    const std::int64_t now_us = now.time_since_epoch() / std::chrono::microseconds(1);
    gauges_.current_as_of =
        now - std::chrono::microseconds(std::max<std::int64_t>(now_us - last->event.commit_time_us, 0));
    gauges_.is_caught_up = false;
  } else if (items.empty()) {
    source_.report(gauges_.source);
    gauges_.is_caught_up = gauges_.source.is_following;
    if (gauges_.is_caught_up) gauges_.current_as_of = now;
  }
  post_if_due();
}

// One batch of input can take many commits.
void GaugeUpdater::committed(std::chrono::duration<double> took) {
  gauges_.commits.add(took.count());
  post_if_due();
}

void GaugeUpdater::post_if_due() {
  if (std::chrono::steady_clock::now() - posted_at_ >= std::chrono::milliseconds(200)) post();
}

void GaugeUpdater::post() {
  if (board_ == nullptr) return;
  posted_at_ = std::chrono::steady_clock::now();
  gauges_.seen_at = Gauges::Clock::now();
  if (gauges_.counts != tally_.committed()) gauges_.tables = tally_.tables();
  gauges_.counts = tally_.committed();
  gauges_.handled = tally_.events;
  source_.report(gauges_.source);
  log::set_position(gauges_.source.position);
  board_->post(gauges_);
}

}  // namespace detoast
