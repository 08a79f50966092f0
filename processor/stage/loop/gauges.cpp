#include "processor/stage/loop/gauges.h"

#include <algorithm>

namespace detoast {
namespace {

// One loop that has finished has seen the whole input through, and stops the others.
std::ptrdiff_t urgency_of(const Gauges& loop) {
  using Phase = Gauges::Phase;
  constexpr std::array order{Phase::running, Phase::starting, Phase::retrying, Phase::stopping, Phase::finished};
  return std::ranges::find(order, loop.phase) - order.begin();
}

void add_totals(Gauges& all, const Gauges& loop) {
  all.seen_at = std::min(all.seen_at, loop.seen_at);
  all.handled += loop.handled;
  all.counts += loop.counts;
  for (const auto& [label, counts] : loop.tables) all.tables[label] += counts;
  for (std::size_t i = 0; i < all.commits.within.size(); ++i) all.commits.within.at(i) += loop.commits.within.at(i);
  all.commits.count += loop.commits.count;
  all.commits.total_s += loop.commits.total_s;
  all.retries += loop.retries;
}

void add_lag(Gauges& all, const Gauges& loop) {
  // An absent time is the lowest.
  all.current_as_of = std::min(all.current_as_of, loop.current_as_of);
  all.is_caught_up &= loop.is_caught_up;
  all.source.is_following &= loop.source.is_following;
  all.source.partitions += loop.source.partitions;
  all.source.offsets += loop.source.offsets;
  if (loop.source.records_behind)
    all.source.records_behind = all.source.records_behind.value_or(0) + *loop.source.records_behind;
}

}  // namespace

Gauges combined(std::vector<Gauges> loops) {
  std::ranges::partition(loops, [](const Gauges& loop) { return !loop.source.has_no_share; });
  Gauges all = loops.front();
  for (const Gauges& loop : std::span(loops).subspan(1)) {
    add_totals(all, loop);
    if (!loop.source.has_no_share) add_lag(all, loop);
  }
  const Gauges& worst = *std::ranges::max_element(loops, {}, urgency_of);
  all.phase = worst.phase;
  all.problem = worst.problem;
  return all;
}

}  // namespace detoast
