#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <optional>

#include "processor/stage/stage.h"
#include "statestore/memory_store.h"
#include "tests/unit/test_events.h"

namespace detoast {

/// A stage on a store in memory. Each event is later than the one before, unless a test says otherwise.
class StageFixture : public testing::Test {
 protected:
  StageFixture() { restart(); }

  /// Commits, and starts a new stage, which knows only what was stored.
  void restart(StageOptions options = {}) {
    state_.commit();
    options.clock = [this] { return now_s_; };
    stage_.emplace(state_, std::move(options));
  }

  Event event(Op op, std::string_view key, std::string_view row = {}) { return events_.make(op, key, row, at_ += 10); }

  /// The filled row, or what the stage answered instead.
  std::string apply(Event event) {
    const Verdict verdict = stage_->apply(event).verdict;
    if (verdict == Verdict::emit) return TestEvents::show(event);
    return verdict == Verdict::drop ? "drop" : "wait";
  }
  std::string insert(std::string_view key, std::string_view row) { return apply(event(Op::create, key, row)); }
  std::string update(std::string_view key, std::string_view row) { return apply(event(Op::update, key, row)); }

  /// The delete and the create of a key change.
  std::pair<Event, Event> key_change(std::string_view from, std::string_view to, std::string_view row) {
    Event create = event(Op::create, to, row);
    Event remove = events_.make(Op::remove, from, {}, at_);
    create.topic.key_change = remove.topic.key_change = KeyChange::yes;
    return {remove, create};
  }

  void sweep() {
    do {
      state_.commit();
    } while (stage_->sweep());
  }

  std::ptrdiff_t stored(KeySpace key_space, KeyKind kind) {
    sweep();
    return std::ranges::count_if(store_.on(key_space),
                                 [&](const auto& entry) { return KeyParts(entry.first).kind == kind; });
  }

  MemoryStore store_;
  StagedState state_{store_};
  std::optional<Stage> stage_;
  TestEvents events_;
  std::int64_t at_ = 100;
  std::int64_t now_s_ = 1'000'000;
};

}  // namespace detoast
