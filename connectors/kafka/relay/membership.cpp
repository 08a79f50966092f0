#include "connectors/kafka/relay/membership.h"

#include <fmt/core.h>

#include <utility>

#include "detoast/error.h"
#include "processor/base/counted.h"
#include "processor/base/log.h"
#include "processor/stage/state/keys.h"
#include "processor/stage/state/scopes.h"

namespace detoast::kafka {
namespace {

constexpr std::chrono::seconds rounds_interval{3};
/// The subscription that the group is known to have been balanced for, or `unsettled`.
constexpr std::string_view subscription_note = "relay.subscription";
constexpr std::string_view unsettled = "?";

}  // namespace

// A static member that comes back is handed its old partitions, even if it asks for other topics. Only a change while
// it is in the group makes that rebalance, so it then joins with a topic that it does not need.
Membership::Membership(Session& session) : session_(session) {
  const std::string known = load_note(session.store, subscription_note);
  if (known.empty() || known == wanted_subscription()) {
    subscribe();
  } else {
    session.consumer.subscribe({session.routes.shared().topic});
  }
}

std::string Membership::wanted_subscription() const {
  std::string text = "topics";
  for (const auto& [topic, route] : session_.routes.all()) text += fmt::format(" {}/{}", topic, route->partitions);
  return text;
}

void Membership::subscribe() {
  subscription_ = wanted_subscription();
  if (load_note(session_.store, subscription_note) != subscription_)
    save_note(session_.store, subscription_note, unsettled);
  std::vector<std::string> topics;
  for (const auto& [topic, route] : session_.routes.all()) topics.push_back(topic);
  session_.consumer.subscribe(topics);
}

bool Membership::step(Batch& batch, std::chrono::milliseconds wait) {
  if (phase_ == Phase::leaving) {
    session_.lanes.close();
    phase_ = Phase::joining;
  }
  // No partition is fetched then, so this only brings rebalances and errors.
  if (phase_ != Phase::working) session_.consumer.poll(phase_ == Phase::joining ? wait : std::chrono::milliseconds(0));
  if (const std::optional<Rebalance> rebalance = session_.consumer.take_rebalance()) {
    follow(*rebalance, batch);
  } else if (phase_ == Phase::taking_over) {
    if (!takeover_->step(wait)) return false;
    takeover_.reset();
    batch.scopes = session_.lanes.scopes();
    phase_ = Phase::working;
    log::info(fmt::format("relaying {} in the group {}", counted(batch.scopes->size(), "partition"),
                          session_.options.names.group()));
  } else if (subscription_ && Clock::now() - last_rounds_ >= rounds_interval) {
    do_rounds();
  }
  return phase_ == Phase::working;
}

const char* Membership::stalled_on(std::chrono::milliseconds patience) {
  const std::pair progress(phase_, takeover_ ? takeover_->progress() : 0);
  if (std::exchange(progress_, progress) != progress || is_working() || session_.routes.all().empty())
    moved_at_ = Clock::now();
  if (Clock::now() - moved_at_ < patience) return nullptr;
  return takeover_ ? takeover_->awaited() : "the group to share out the partitions";
}

void Membership::follow(const Rebalance& rebalance, Batch& batch) {
  if (rebalance.kind == Rebalance::Kind::lost && phase_ == Phase::working) {
    throw Error(ErrorKind::transient, "the group has given this instance's partitions away");
  }
  takeover_.reset();
  if (rebalance.kind != Rebalance::Kind::assigned) {
    batch.scopes.emplace();
    phase_ = Phase::leaving;
    return;
  }
  // The partitions are fetched only once their state is there.
  session_.consumer.assign({});
  if (!subscription_) return subscribe();
  session_.lanes.open();
  takeover_.emplace(session_, rebalance.partitions);
  phase_ = Phase::taking_over;
  last_rounds_ = Clock::now();
}

void Membership::do_rounds() {
  session_.routes.refresh();
  if (subscription_ != wanted_subscription()) {
    subscribe();
  } else if (phase_ == Phase::working) {
    if (load_note(session_.store, subscription_note) == unsettled) {
      save_note(session_.store, subscription_note, *subscription_);
    }
    release_moved_state();
  }
  last_rounds_ = Clock::now();
}

void Membership::release_moved_state() {
  const Clock::time_point now = Clock::now();
  std::size_t released = 0;
  for (const std::string& scope : stored_scopes(session_.store)) {
    if (session_.lanes.of_scope(scope) == nullptr) {
      if (now - away_since_.try_emplace(scope, now).first->second < session_.options.release_after) continue;
      session_.store.erase_all(scope_prefix(scope));
      ++released;
    }
    away_since_.erase(scope);
  }
  if (released > 0) log::info(fmt::format("freed the state of {} that moved away", counted(released, "partition")));
}

}  // namespace detoast::kafka
