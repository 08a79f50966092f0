#include "detoast/error.h"
#include "processor/stage/state/expiry.h"
#include "tests/unit/stage_fixture.h"

namespace detoast {
namespace {

using StageTest = StageFixture;

TEST_F(StageTest, FillsShortAndLongValuesAfterARestart) {
  insert("1", "a=A b=tiny n=1");
  restart();
  EXPECT_EQ(update("1", "a=? b=? n=2"), "a=A b=tiny n=2");
}

TEST_F(StageTest, NeverFillsNullOrTheValueBeforeIt) {
  insert("1", "a=A");
  update("1", "a=-");
  EXPECT_EQ(update("1", "a=?"), "a=?");
  EXPECT_EQ(stored(KeySpace::values, KeyKind::row), 0);
}

TEST_F(StageTest, WritesNothingForAMarkerOrAResentValue) {
  insert("1", "a=A b=x n=1");
  state_.commit();
  update("1", "a=? b=x n=2");
  update("1", "a=A b=x n=3");
  EXPECT_TRUE(state_.changes().empty());
  update("1", "a=A b=y n=3");
  EXPECT_EQ(state_.changes().on(KeySpace::records).size(), 1U);
  EXPECT_TRUE(state_.changes().on(KeySpace::values).empty());
}

TEST_F(StageTest, SmallRowsLeaveNoStateUntilTheTableHasAMiss) {
  insert("1", "a=x");
  apply(event(Op::remove, "1"));
  EXPECT_EQ(stored(KeySpace::records, KeyKind::row), 0);
  EXPECT_EQ(update("2", "a=?"), "a=?");
  restart();
  insert("3", "a=x");
  EXPECT_EQ(update("3", "a=?"), "a=x");
}

TEST_F(StageTest, KeepsSmallSnapshotRowsAndRowsThatShrink) {
  apply(event(Op::snapshot, "1", "a=x"));
  insert("2", "a=A");
  update("2", "a=y");
  EXPECT_EQ(update("1", "a=?") + update("2", "a=?"), "a=xa=y");
}

TEST_F(StageTest, AColumnThatWasNotRememberedForAWhileIsNotStale) {
  insert("1", "a=A b=B");
  restart({.columns = ColumnRules("", {"a"})});
  update("1", "a=? b=C");
  restart();
  EXPECT_EQ(update("1", "a=? b=?"), "a=A b=?");
}

TEST_F(StageTest, AnotherEncodingIsAMiss) {
  insert("1", "a=A");
  Event touch = event(Op::update, "1", "a=?");
  touch.cells[0].encoding = Encoding::json_array;
  EXPECT_EQ(apply(touch), "a=?");
}

TEST_F(StageTest, ADamagedValueStopsTheRun) {
  insert("1", "a=A");
  state_.commit();
  auto [key, bytes] = *store_.on(KeySpace::values).begin();
  bytes[2] ^= 1;
  state_.put(KeySpace::values, key, bytes);
  EXPECT_THROW(update("1", "a=?"), Error);
}

TEST_F(StageTest, ASupersededMarkerIsUnresolvedOrDropped) {
  insert("1", "a=A");
  const Event touch = event(Op::update, "1", "a=?");
  EXPECT_EQ(apply(touch), "a=A");
  update("1", "a=B");
  EXPECT_EQ(apply(touch), "a=?");
  restart({.drop_superseded = true});
  EXPECT_EQ(apply(touch), "drop");
}

TEST_F(StageTest, ADuplicateTeachesAValueWhoseFirstCopyWasLost) {
  const Event first = event(Op::create, "1", "a=A b=x");
  const Event lost = event(Op::update, "1", "a=B b=x");
  apply(first);
  update("1", "a=? b=y");
  apply(lost);
  apply(first);
  EXPECT_EQ(update("1", "a=? b=?"), "a=B b=y");
}

TEST_F(StageTest, ACreateIsFilledFromTheHandoffAloneWhicheverComesFirst) {
  insert("1", "a=A");
  insert("2", "a=B");
  const auto [remove, create] = key_change("1", "2", "a=?");
  EXPECT_EQ(apply(create), "wait");
  apply(remove);
  insert("1", "a=C");
  apply(remove);
  EXPECT_EQ(apply(create), "a=A");
  EXPECT_EQ(apply(create), "a=A");
}

TEST_F(StageTest, ACreateWhoseWaitIsOverIsAMissAndReplacesTheRow) {
  insert("2", "a=B");
  Event create = key_change("1", "2", "a=?").second;
  create.topic.wait_is_over = true;
  EXPECT_EQ(apply(create), "a=?");
  EXPECT_EQ(update("2", "a=?"), "a=?");
}

TEST_F(StageTest, AHandoffLosesWhatARenameMadeAmbiguous) {
  insert("1", "a=A n=1 b=B c=C");
  const auto [remove, create] = key_change("1", "2", "a=? n=1 b=?");
  apply(remove);
  EXPECT_EQ(apply(create), "a=A n=1 b=?");
}

TEST_F(StageTest, HandoffsAndDeletedRowsLastAWeek) {
  insert("1", "a=A");
  apply(key_change("1", "2", "a=?").first);
  EXPECT_EQ(stored(KeySpace::values, KeyKind::row), 0);
  now_s_ += retention_s - 100;
  EXPECT_EQ(stored(KeySpace::records, KeyKind::row) + stored(KeySpace::values, KeyKind::handoff), 2);
  now_s_ += 100;
  sweep();
  EXPECT_TRUE(store_.on(KeySpace::values).empty());
  EXPECT_EQ(store_.on(KeySpace::records).size(), 1U) << "only the table's record stays";
}

TEST_F(StageTest, ASnapshotValueIsFlaggedForOlderChangesOnlyIfItDiffers) {
  insert("1", "a=A b=B");
  Event older = event(Op::update, "1", "a=? b=?");
  apply(event(Op::snapshot, "1", "a=A b=C"));
  EXPECT_EQ(apply(older), "a=A b=C~");
  older.topic.can_flag = false;
  EXPECT_EQ(apply(older), "a=A b=?");
  EXPECT_EQ(update("1", "a=? b=?"), "a=A b=C");
}

TEST_F(StageTest, AnOlderSnapshotRowIsIgnored) {
  const Event row = event(Op::snapshot, "1", "a=A");
  update("1", "a=B");
  apply(row);
  EXPECT_EQ(update("1", "a=?"), "a=B");
}

TEST_F(StageTest, ALongSnapshotDoesNotFlagTheChangesMadeWhileItRan) {
  Event first = event(Op::snapshot, "1", "a=A");
  const Event meanwhile = event(Op::update, "2", "a=?");
  Event last = event(Op::snapshot, "2", "a=B");
  first.topic.snapshot_view = last.topic.snapshot_view = "\1cview";
  apply(first);
  restart();
  apply(last);
  EXPECT_EQ(apply(meanwhile), "a=B");
}

TEST_F(StageTest, ATruncateThatComesTwiceFreesOnlyEarlierRows) {
  insert("1", "a=A");
  insert("2", "a=B");
  const Event truncate = event(Op::truncate, {});
  apply(truncate);
  EXPECT_EQ(update("2", "a=?"), "a=?");
  insert("3", "a=C");
  apply(truncate);
  EXPECT_EQ(stored(KeySpace::values, KeyKind::row), 1);
  EXPECT_EQ(update("3", "a=?"), "a=C");
}

TEST_F(StageTest, AnEarlyHandOverFillsTheCreateAndLeavesTheRowUntilItsDelete) {
  insert("1", "a=A");
  const auto [remove, create] = key_change("1", "2", "a=?");
  EXPECT_EQ(apply(create), "wait");
  EXPECT_FALSE(stage_->hand_over(remove).empty());
  EXPECT_EQ(apply(create), "a=A");
  EXPECT_EQ(stored(KeySpace::values, KeyKind::row), 2);
  apply(remove);
  EXPECT_EQ(stored(KeySpace::values, KeyKind::row), 1);
}

TEST_F(StageTest, ForgettingOneScopeLeavesTheOthers) {
  const auto in = [&](std::string_view scope, Event scoped) {
    scoped.scope = scope;
    return apply(std::move(scoped));
  };
  for (const char* scope : {"x", "y"}) in(scope, event(Op::create, "1", "a=A"));
  stage_->apply(Control{.kind = Control::Kind::forget, .scope = "x"});
  EXPECT_NE(in("x", event(Op::update, "1", "a=?")), "a=A");
  EXPECT_EQ(in("y", event(Op::update, "1", "a=?")), "a=A");
}

TEST_F(StageTest, ForgettingFreesEveryRowOverManySteps) {
  for (int i = 0; i < 9000; ++i) insert(std::to_string(i), "a=A");
  EXPECT_EQ(stage_->forget("ocs"), 0U);
  EXPECT_EQ(stage_->forget("Docs"), 1U);
  at_ = 0;
  insert("1", "a=B");
  state_.commit();
  ASSERT_TRUE(stage_->sweep());
  restart();
  EXPECT_EQ(stored(KeySpace::values, KeyKind::row), 1);
  EXPECT_EQ(update("1", "a=?"), "a=B");
}

}  // namespace
}  // namespace detoast
