#include "processor/stage/loop/batch_loop.h"

#include <gtest/gtest.h>

#include <functional>
#include <utility>

#include "processor/stage/state/resume.h"
#include "statestore/memory_store.h"
#include "statestore/write_behind_store.h"
#include "tests/unit/gated_store.h"
#include "tests/unit/test_events.h"

namespace detoast {
namespace {

std::uint64_t place(const Checkpoint& checkpoint) { return checkpoint ? checkpoint->major : 0; }

/// Updates of one row, all in one batch. The position of the nth is n.
struct ListSource final : Source {
  Checkpoint rewind(const Resume& resume) override {
    next = place(resume.checkpoint);
    return resume.sink.checkpoint;
  }
  bool read(Batch& batch, std::chrono::milliseconds /*wait*/) override {
    for (; next < rows.size(); ++next) {
      Item& item = batch.add();
      item.event = events.make(Op::update, "1", rows[next], static_cast<std::int64_t>(next) + 1, SourceTraits{});
      item.position = {next + 1, 0};
      item.within_transaction = is_one_transaction && next + 1 < rows.size();
    }
    if (batch.empty()) on_end();
    return !batch.empty();
  }
  void acknowledge(const Checkpoint& checkpoint) override { on_acknowledge(place(checkpoint)); }
  void stop(const Item* /*failed*/) override { next = rows.size(); }
  std::string locate(const Item& /*item*/) const override { return "here"; }
  void report(SourceGauges& /*gauges*/) const override {}

  TestEvents events;
  std::vector<std::string> rows{"a=A", "a=?", "a=B", "a=?"};
  std::size_t next = 0;
  bool is_one_transaction = false;
  std::function<void(std::uint64_t)> on_acknowledge;
  std::function<void()> on_end = [] {};
};

/// Commits whole source transactions, with their position.
struct TransactionalSink final : Sink {
  Progress recover() override {
    accepted.clear();
    return {committed};
  }
  void write(const Item& item) override {
    on_write();
    accepted += TestEvents::show(item.event) + ' ';
  }
  void dead_letter(const Item& /*item*/, std::string_view /*reason*/) override { accepted += "dead "; }
  bool commit(const Commit& commit) override {
    before_commit(place(commit.checkpoint));
    if (commit.within_transaction) return false;
    durable += std::exchange(accepted, {});
    committed = commit.checkpoint;
    after_commit(place(committed));
    return true;
  }

  std::string accepted;
  std::string durable;
  Checkpoint committed;
  std::function<void()> on_write = [] {};
  std::function<void(std::uint64_t)> before_commit = [](std::uint64_t) {};
  std::function<void(std::uint64_t)> after_commit = before_commit;
};

/// Commits in the background. A commit ends only once the loop waits for it.
struct StreamingSink final : Sink {
  Progress recover() override {
    accepted.clear();
    committing.reset();
    return {committed};
  }
  void write(const Item& item) override {
    steps += 'w';
    accepted += TestEvents::show(item.event) + ' ';
  }
  void dead_letter(const Item& /*item*/, std::string_view /*reason*/) override { FAIL(); }
  std::chrono::microseconds commit_cost() const override { return cost; }
  bool take_changes(const Changes& /*changes*/) override {
    steps += takes_changes ? "t" : "";
    return takes_changes;
  }
  bool commit(const Commit& commit) override {
    EXPECT_FALSE(committing);
    steps += '(';
    committing = {std::exchange(accepted, {}), commit.checkpoint};
    return true;
  }
  bool end_commit(Changes& /*changes*/, std::chrono::milliseconds wait) override {
    if (wait.count() == 0) return false;
    before_end(place(committing.value().second));
    steps += ')';
    durable += committing.value().first;
    committed = std::exchange(committing, {}).value().second;
    return true;
  }

  std::chrono::microseconds cost{};
  bool takes_changes = true;
  std::string steps, accepted, durable;
  std::optional<std::pair<std::string, Checkpoint>> committing;
  Checkpoint committed;
  std::function<void(std::uint64_t)> before_end = [](std::uint64_t) {};
};

class BatchLoopTest : public testing::Test {
 protected:
  static constexpr const char* all_exact = "a=A a=A a=B a=B ";

  BatchLoopTest() {
    source_.on_acknowledge = [this](std::uint64_t at) {
      EXPECT_EQ(stored_place(), at);
      acknowledged_ = at;
    };
  }

  /// Each event is a batch of its own.
  bool run(OnMiss on_miss = OnMiss::keep) {
    return BatchLoop({source_, sink_, store_, stop_}, {.on_miss = on_miss, .batch_bytes = 1}).run();
  }

  /// Each event that stores a value fills a batch, and none closes for its age.
  bool run(StreamingSink& sink) {
    constexpr std::chrono::hours age{1};
    return BatchLoop({source_, sink, store_, stop_}, {.stage = {.keep_small_rows = true},
                                                      .batch_bytes = 2,
                                                      .sink_streams = true,
                                                      .min_batch_age = age,
                                                      .max_batch_age = age})
        .run();
  }

  std::uint64_t stored_place() {
    StagedState state(store_);
    return place(load_resume(state).checkpoint);
  }

  std::function<void(std::uint64_t)> fail_once_at(std::uint64_t position, ErrorKind kind) {
    return [this, position, kind](std::uint64_t at) {
      if (at == position && !std::exchange(fault_fired_, true)) throw Error(kind, "the fault");
    };
  }

  ListSource source_;
  TransactionalSink sink_;
  MemoryStore store_;
  StopFlag stop_;
  std::uint64_t acknowledged_ = 0;
  bool fault_fired_ = false;
};

TEST_F(BatchLoopTest, CommitsTheSinkThenTheStateThenTheSource) {
  std::string stored_at_commit;
  sink_.after_commit = [&](std::uint64_t) { stored_at_commit += std::to_string(stored_place()); };
  EXPECT_TRUE(run());
  EXPECT_EQ(stored_at_commit, "01234") << "filled bytes close a batch too";
  EXPECT_EQ(sink_.durable, all_exact);
  EXPECT_EQ(acknowledged_, 4U);
}

TEST_F(BatchLoopTest, WhatTheSinkHasIsLearnedAgainButNotSentAgain) {
  sink_.after_commit = fail_once_at(3, ErrorKind::failed);
  EXPECT_THROW(run(), Error);
  EXPECT_EQ(acknowledged_, 2U);
  EXPECT_TRUE(run());
  EXPECT_EQ(sink_.durable, all_exact);
}

TEST_F(BatchLoopTest, ARetryDiscardsWhatWasSpilledForAnOpenTransaction) {
  source_.rows = {"a=A"};
  run();
  source_.rows = {"a=A", "a=?", "a=B", "a=?"};
  source_.is_one_transaction = true;
  const auto fail = fail_once_at(4, ErrorKind::transient);
  sink_.before_commit = [&](std::uint64_t at) {
    EXPECT_TRUE(acknowledged_ == 1 || acknowledged_ == 4);
    fail(at);
  };
  EXPECT_TRUE(run());
  EXPECT_TRUE(fault_fired_);
  EXPECT_EQ(sink_.durable, all_exact);
}

TEST_F(BatchLoopTest, AMissThatStopsTheRunLeavesItsRowAndItsPositionAlone) {
  source_.rows = {"a=A b=-", "a=B b=?", "a=? b=-"};
  EXPECT_THROW(run(OnMiss::stop), Error);
  EXPECT_EQ(acknowledged_, 1U);
  EXPECT_TRUE(run(OnMiss::dead_letter));
  EXPECT_EQ(sink_.durable, "a=A b=- dead a=B b=- ");
}

TEST_F(BatchLoopTest, TheNextBatchIsFilledDuringTheStatesWriteAndTheSourceWaitsForIt) {
  auto gated = std::make_unique<GatedStore>();
  GatedStore& inner = *gated;
  WriteBehindStore store(std::move(gated));
  std::string order;
  // Only the next event opens the gate, so a loop that waited for the write would hang.
  sink_.on_write = [&] {
    if (!sink_.durable.empty()) inner.gate.release();
    order += 'w';
  };
  source_.on_end = [&] { inner.gate.release(2); };
  source_.on_acknowledge = [&](std::uint64_t at) {
    EXPECT_GE(inner.commits, at);
    order += std::to_string(at);
  };
  EXPECT_TRUE(BatchLoop({source_, sink_, store, stop_}, {.batch_bytes = 1}).run());
  EXPECT_EQ(order, "ww1w2w344");
  EXPECT_EQ(sink_.durable, all_exact);
}

TEST_F(BatchLoopTest, AfterAWriteFailsInTheBackgroundNothingMoreIsCommittedOrAcknowledged) {
  auto gated = std::make_unique<GatedStore>();
  GatedStore& inner = *gated;
  inner.gate.release(10);
  inner.failing_commit = 2;
  WriteBehindStore store(std::move(gated));
  source_.on_acknowledge = [&](std::uint64_t at) { acknowledged_ = at; };
  EXPECT_THROW(BatchLoop({source_, sink_, store, stop_}, {.batch_bytes = 1}).run(), Error);
  EXPECT_THROW(store.commit({}), Error);
  EXPECT_EQ(inner.commits, 2U);
  EXPECT_EQ(acknowledged_, 1U);
  EXPECT_EQ(sink_.durable, "a=A a=A ");
}

TEST_F(BatchLoopTest, TheNextBatchIsFilledFromTheLastWhileTheSinkCommitsThat) {
  source_.rows = {"a=A", "a=? b=B", "a=? b=? c=C"};
  StreamingSink sink;
  sink.before_end = [&](std::uint64_t) { EXPECT_EQ(stored_place(), place(sink.committed)); };
  EXPECT_TRUE(run(sink));
  EXPECT_EQ(sink.steps, "w(w)(w)()()");
  EXPECT_EQ(sink.durable, "a=A a=A b=B a=A b=B c=C ");
  EXPECT_EQ(acknowledged_, 3U);
}

TEST_F(BatchLoopTest, ACommitThatFailsInTheBackgroundTakesTheNextBatchWithIt) {
  StreamingSink sink;
  sink.before_end = fail_once_at(3, ErrorKind::transient);
  EXPECT_TRUE(run(sink));
  EXPECT_TRUE(fault_fired_);
  EXPECT_EQ(sink.durable, all_exact);
}

TEST_F(BatchLoopTest, WhereCommitsAreSlowABatchOutgrowsMemoryAndIsStillUndoneWhole) {
  source_.rows = {"a=A"};
  StreamingSink sink;
  run(sink);
  source_.rows = {"a=A", "a=? b=B", "a=C b=?"};
  sink.cost = std::chrono::minutes(1);
  sink.steps.clear();
  sink.before_end = fail_once_at(3, ErrorKind::transient);
  EXPECT_TRUE(run(sink));
  EXPECT_EQ(sink.steps, "wtwt(wtwt()");
  EXPECT_EQ(sink.durable, "a=A a=A b=B a=C b=B ");
}

TEST_F(BatchLoopTest, ASinkThatWillNotTakeChangesEarlyHasTheBatchClosed) {
  source_.rows = {"a=A", "a=B"};
  StreamingSink sink;
  sink.cost = std::chrono::minutes(1);
  sink.takes_changes = false;
  EXPECT_TRUE(run(sink));
  EXPECT_EQ(sink.steps, "w(w)()()");
}

}  // namespace
}  // namespace detoast
