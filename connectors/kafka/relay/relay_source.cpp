#include "connectors/kafka/relay/relay_source.h"

#include <fmt/core.h>

#include <algorithm>

#include "detoast/error.h"
#include "processor/base/counted.h"
#include "processor/base/log.h"
#include "processor/base/server_watch.h"

namespace detoast::kafka {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds requests_interval{100};
constexpr std::size_t max_fences = 5;
constexpr std::chrono::seconds fences_period{60};

}  // namespace

RelaySource::RelaySource(RelayOptions options, Store& store, Requests* requests, const StopFlag& stop)
    : options_(std::move(options)),
      store_(store),
      requests_(requests),
      stop_(stop),
      reader_(options_.decoder, options_.schemas) {
  refuse_above(options_.properties, Consumer::fetch_limits(options_.queue_bytes), "--memory bounds what is fetched");
  check_producer_properties(options_.properties);
}

Checkpoint RelaySource::rewind(const Resume& /*resume*/) {
  const bool was_fenced = run_ && (session().producer.is_fenced() || session().consumer.is_fenced());
  reader_.clear();
  run_.reset();
  if (was_fenced) count_fence();
  stopped_ = false;
  if (requests_ != nullptr) requests_->put_back();
  requests_seen_at_ = {};
  run_.emplace(options_, store_, pace_, stop_, !has_connected_);
  has_connected_ = true;
  if (options_.exit_at_end && !end_offsets_) end_offsets_.emplace(session());
  return std::nullopt;
}

// One fence can come from a timeout. Many in a row mean that two processes take the id from each other.
void RelaySource::count_fence() {
  fenced_at_.push_back(Clock::now());
  while (Clock::now() - fenced_at_.front() > fences_period) fenced_at_.pop_front();
  if (fenced_at_.size() < max_fences) return;
  throw Error(ErrorKind::failed,
              fmt::format("another process keeps taking this one's id, {}, so one state folder is a copy of the other",
                          instance_id(store_)),
              "Give this instance a new, empty --state; it restores from the changelog");
}

// The first deadline is longer than a dead instance's transaction stays open by default. Each further one is twice as
// long, so that a slow group gets there.
void RelaySource::watch_membership() {
  const milliseconds patience = ServerWatch::timeout() * 4 / 3 * (1U << std::min(stalls_, 6U));
  const char* const awaited = run_->membership.stalled_on(patience);
  if (run_->membership.is_working()) stalls_ = 0;
  if (awaited == nullptr) return;
  ++stalls_;
  throw Error(ErrorKind::transient, fmt::format("gave up after {} s of waiting for {} ({})",
                                                patience / std::chrono::seconds(1), awaited, session().cluster.title()))
      .coded(codes::long_wait);
}

bool RelaySource::read(Batch& batch, milliseconds wait) {
  reader_.clear();
  if (stopped_) return false;
  Session& now = session();
  watch_membership();
  batch.wants_commit = !send_requests();
  if (batch.wants_commit || !run_->membership.step(batch, wait)) return true;

  const bool is_behind = now.shared.position() < run_->requests_end;
  for (const std::string& handoff : now.shared.read(is_behind ? wait : milliseconds(0))) now.lanes.resume(handoff);
  if (batch.scopes) run_->ordered_end = 0;
  if (add_forgets(batch) || is_behind || batch.scopes) return true;
  if (end_offsets_ && end_offsets_->is_reached(now)) return false;

  now.lanes.pace();
  run_->handoff_timeout.check();
  reader_.add_records(batch, now.lanes, now.consumer, run_->holes, wait);
  return true;
}

// Returns false if the loop must commit first.
bool RelaySource::send_requests() {
  if (requests_ == nullptr || Clock::now() - requests_seen_at_ < requests_interval) return true;
  Session& now = session();
  const std::vector<ForgetRequest> requests = requests_->take();
  if (!requests.empty()) {
    if (now.producer.has_records() || now.lanes.is_committing()) {
      requests_->put_back();
      return false;
    }
    for (const ForgetRequest& request : requests) now.shared.send(now.producer, request);
    now.producer.begin_commit();
    now.producer.await_commit();
    requests_->settle();
    run_->requests_end = now.producer.end_of(now.routes.shared().topic, 0);
  }
  requests_seen_at_ = Clock::now();
  return true;
}

// Returns true if it added any. They go before all other items.
bool RelaySource::add_forgets(Batch& batch) {
  Session& now = session();
  const auto& forgets = now.shared.forgets();
  auto request = forgets.lower_bound(run_->ordered_end);
  if (request == forgets.end() && !batch.scopes) return false;
  for (; request != forgets.end(); ++request) {
    const auto& [offset, order] = *request;
    const std::vector<std::string> tables = order.tables.empty() ? std::vector<std::string>(1) : order.tables;
    std::size_t lanes = 0;
    for (auto& [partition, lane] : now.lanes.all()) {
      if (lane.bookmark.forgets_end > offset) continue;
      for (const std::string& table : tables) lane.forgets.push_back({table, offset});
      lane.forgets.back().forgets_end = offset + 1;
      ++lanes;
    }
    for (const std::string& table : lanes > 0 ? tables : std::vector<std::string>()) {
      log::info(fmt::format("forgetting any values of {} on {}", table.empty() ? "all tables" : table,
                            counted(lanes, "partition")));
    }
    run_->ordered_end = offset + 1;
  }
  reader_.add_forgets(batch, now.lanes);
  return !batch.empty();
}

void RelaySource::report(SourceGauges& gauges) const {
  gauges.is_following = false;
  gauges.has_no_share = run_ && run_->membership.is_working() && run_->session.lanes.all().empty();
  if (run_ && !run_->session.lanes.all().empty()) report_lanes(run_->session.lanes, run_->session.consumer, gauges);
}

}  // namespace detoast::kafka
