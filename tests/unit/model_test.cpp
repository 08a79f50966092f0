// Random histories of one table, as Debezium would put them on a partitioned topic, through the real stage.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <deque>
#include <map>
#include <random>

#include "processor/stage/stage.h"
#include "statestore/memory_store.h"
#include "tests/unit/test_events.h"

namespace detoast {
namespace {

constexpr int key_count = 6;
constexpr int partition_count = 3;

struct Sent {
  Event event;
  std::string truth;
  bool is_copy = false;
};

class History {
 public:
  explicit History(unsigned seed) : random_(seed) {
    while (log_.size() < 60) {
      // Transactions may share a commit time, as they do where it is in milliseconds.
      if (chance(2)) ++time_;
      change();
    }
  }

  /// After each crash the connector goes back to an earlier event.
  std::array<std::deque<Sent>, partition_count> topic() {
    std::array<std::deque<Sent>, partition_count> partitions;
    for (std::size_t next = 0, sent = 0, crashes = 0; next < log_.size();) {
      Sent copy = log_[next];
      copy.is_copy = next < sent;
      partitions[static_cast<std::size_t>(copy.event.topic.partition)].push_back(copy);
      sent = std::max(sent, ++next);
      if (chance(20) && ++crashes < 4) next = random_() % next;
    }
    return partitions;
  }

  bool chance(unsigned one_in) { return random_() % one_in == 0; }
  std::size_t below(std::size_t count) { return random_() % count; }

 private:
  using Values = std::array<std::string, 2>;

  std::string new_value() { return chance(6) ? "-" : (chance(3) ? "v" : "V") + std::to_string(below(4)); }

  void change() {
    const int key = static_cast<int>(below(key_count));
    const int other = static_cast<int>(below(key_count));
    lsn_ += 10;
    if (!table_.contains(key)) return insert(key, lsn_);
    if (chance(6)) {
      table_.erase(key);
      send(Op::remove, key, {}, lsn_, KeyChange::no);
      if (!chance(2)) return;
      // An insert that waited for this delete was logged before it.
      if (chance(2)) ++time_;
      return insert(key, lsn_ - 5);
    }
    Values values = table_[key];
    Values shown;
    for (std::size_t i = 0; i < values.size(); ++i) {
      const bool is_set = chance(3);
      if (is_set) values[i] = new_value();
      shown[i] = is_set || values[i] == "-" ? values[i] : "?";
    }
    const bool moves = !table_.contains(other) && chance(2);
    table_.erase(key);
    table_[moves ? other : key] = values;
    if (!moves) return send(Op::update, key, shown, lsn_, KeyChange::no);
    send(Op::remove, key, {}, lsn_, KeyChange::yes);
    send(Op::create, other, shown, lsn_, KeyChange::yes);
  }

  void insert(int key, std::int64_t lsn) {
    send(Op::create, key, table_[key] = {new_value(), new_value()}, lsn, KeyChange::no);
  }

  void send(Op op, int key, const Values& shown, std::int64_t lsn, KeyChange key_change) {
    const auto row = [&](const Values& values) { return op == Op::remove ? "" : "a=" + values[0] + " b=" + values[1]; };
    Event event = events_.make(op, std::to_string(key), row(shown), lsn);
    event.commit_time_us = time_;
    event.topic.partition = key % partition_count;
    event.topic.key_change = key_change;
    log_.push_back({event, op == Op::remove ? "" : row(table_[key])});
  }

  std::mt19937 random_;
  TestEvents events_;
  std::map<int, Values> table_;
  std::vector<Sent> log_;
  std::int64_t lsn_ = 100;
  std::int64_t time_ = 1;
};

struct Seen {
  int waits = 0;
  int drops = 0;
};

void run_history(unsigned seed, Seen& counts) {
  History history(seed);
  auto partitions = history.topic();
  MemoryStore store;
  StagedState state(store);
  Stage stage(state, {.keep_small_rows = true, .drop_superseded = true});
  for (int idle = 0; std::ranges::any_of(partitions, [](const auto& queue) { return !queue.empty(); }); ++idle) {
    ASSERT_LT(idle, 1000) << "every partition is waiting";
    std::deque<Sent>& queue = partitions[history.below(partition_count)];
    if (queue.empty()) continue;
    Event event = queue.front().event;
    const Verdict verdict = stage.apply(event).verdict;
    counts.waits += verdict == Verdict::wait_for_handoff ? 1 : 0;
    counts.drops += verdict == Verdict::drop ? 1 : 0;
    if (verdict == Verdict::wait_for_handoff) continue;
    if (verdict == Verdict::drop) {
      ASSERT_TRUE(queue.front().is_copy) << "an event was lost";
    } else {
      ASSERT_EQ(TestEvents::show(event), queue.front().truth) << "at LSN " << number(event.lsn);
    }
    queue.pop_front();
    idle = 0;
    if (history.chance(10)) state.commit();
  }
}

TEST(ModelTest, RedeliveryAndKeyChangesGiveNoWrongValueMissOrDeadlock) {
  Seen counts;
  for (unsigned seed = 0; seed < 500 && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    run_history(seed, counts);
  }
  EXPECT_GT(counts.waits, 500);
  EXPECT_GT(counts.drops, 500);
}

}  // namespace
}  // namespace detoast
