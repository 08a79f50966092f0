// What the stage makes of compaction, of shared keys and of the source's catalog.

#include "processor/model/catalog.h"
#include "tests/unit/stage_fixture.h"

namespace detoast {
namespace {

/// Its fingerprint is the name of the column that was rewritten last.
class FakeReading final : public TableReading {
 public:
  FakeReading(std::string rewritten, std::int64_t at) {
    label = "public.docs";
    fingerprint = std::move(rewritten);
    lsn = Lsn{static_cast<std::uint64_t>(at)};
  }
  ColumnSet changed_since(std::string_view /*earlier*/) const override { return {.names = {fingerprint}}; }
  ColumnSet changed_since(std::optional<std::uint32_t> /*xid*/, const Event& /*event*/) const override { return {}; }
};

class TopicNotesTest : public StageFixture {
 protected:
  void compact(std::int64_t until) {
    at_ += 10;
    stage_->apply(Control{.kind = Control::Kind::compacted, .partition_end = until});
  }

  std::string update_with(const TopicFacts& topic, std::string_view key, std::string_view row) {
    Event made = event(Op::update, key, row);
    made.topic = topic;
    return apply(made);
  }
};

TEST_F(TopicNotesTest, AHoleCostsOnlyTheRowsThatHaveARecordWithinIt) {
  insert("1", "a=A");
  insert("2", "a=B");
  compact(50);
  restart();
  EXPECT_EQ(update_with({.offset = 49}, "1", "a=?"), "a=?");
  sweep();
  EXPECT_EQ(update_with({.offset = 50}, "2", "a=?"), "a=B");
  EXPECT_EQ(update_with({.offset = 51}, "1", "a=?"), "a=?");
}

TEST_F(TopicNotesTest, AValueFromAfterOneHoleIsLostToTheNext) {
  insert("1", "a=A");
  compact(50);
  update_with({.offset = 10}, "1", "a=A");
  EXPECT_EQ(update_with({.offset = 11}, "1", "a=?"), "a=A");
  compact(50);
  EXPECT_EQ(update_with({.offset = 20}, "1", "a=?"), "a=?");
}

TEST_F(TopicNotesTest, UnderADeclaredKeyAHoleCostsEveryRow) {
  insert("1", "a=A");
  compact(50);
  EXPECT_EQ(update_with({.offset = 99, .has_declared_key = true}, "1", "a=?"), "a=?");
}

TEST_F(TopicNotesTest, SweepingDoesNotHideAHoleFromARow) {
  insert("1", "a=A n=1 b=B");
  insert("2", "a=A n=1 b=B");
  compact(50);
  update_with({.offset = 10}, "2", "a=A n=1");
  sweep();
  EXPECT_EQ(update_with({.offset = 11}, "1", "a=? n=1"), "a=? n=1");
}

TEST_F(TopicNotesTest, ACreateThatWasCompactedAwayProvesNoSharedKey) {
  insert("1", "a=A");
  apply(event(Op::remove, "1"));
  compact(50);
  update_with({.offset = 10}, "1", "a=B");
  EXPECT_EQ(update_with({.offset = 11}, "1", "a=?"), "a=B");
}

TEST_F(TopicNotesTest, ARedeliveredCreateWithOlderColumnsDoesNotMakeTheKeyLookShared) {
  insert("1", "a=A");
  // The insert waited for the delete, so it has the lower LSN and commits later.
  const Event remove = events_.make(Op::remove, "1", {}, 200);
  Event create = events_.make(Op::create, "1", "a=B", 210);
  create.lsn = Lsn{190};
  apply(remove);
  apply(create);
  at_ = 300;
  insert("2", "a=C n=1");
  apply(remove);
  apply(create);
  update("1", "a=? n=1");
  EXPECT_EQ(update("2", "a=? n=2"), "a=C n=2");
}

TEST_F(TopicNotesTest, ValuesFromBeforeADoubtfulKeyDoNotComeBackAfterIt) {
  insert("1", "a=A");
  update_with({.key_trust = KeyTrust::unreliable}, "1", "a=B");
  EXPECT_EQ(update("1", "a=?"), "a=?");
}

TEST_F(TopicNotesTest, ARewrittenColumnIsNotLearntUntilTheStreamHasPassedTheReading) {
  const FakeReading before("none", at_);
  const FakeReading after("a", at_ + 45);
  update_with({.catalog = &before}, "1", "a=A b=B");
  restart();
  EXPECT_EQ(update_with({.catalog = &after}, "1", "a=? b=?"), "a=? b=B");
  update_with({.catalog = &after}, "1", "a=C b=?");
  restart();
  EXPECT_EQ(update_with({.catalog = &after}, "1", "a=? b=?"), "a=? b=B");
  update_with({.catalog = &after}, "1", "a=D b=?");
  EXPECT_EQ(update_with({.catalog = &after}, "1", "a=? b=?"), "a=D b=B");
}

}  // namespace
}  // namespace detoast
