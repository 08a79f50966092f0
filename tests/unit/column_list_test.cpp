#include <array>

#include "tests/unit/stage_fixture.h"

namespace detoast {
namespace {

using ColumnListTest = StageFixture;

TEST_F(ColumnListTest, ValuesSurviveOnlyUnambiguousChanges) {
  struct Case {
    const char* before;
    const char* touch;
    const char* filled;
  };
  const std::array<Case, 10> cases{{
      {"a=A b=B", "a=? b=? c=?", "a=A b=B c=?"},
      {"a=A b=B", "x=? b=?", "x=? b=B"},
      {"a=A b=B c=C", "b=? a=? c=?", "b=? a=? c=C"},
      {"a=A b=B c=C", "a=? b=?", "a=A b=?"},
      {"a=A b=B c=C d=D", "a=? c=? d=?", "a=? c=? d=D"},
      {"a=A b=B", "a=? x=?", "a=? x=?"},
      {"a=A n=1 b=B", "a=? b=?", "a=A b=B"},
      {"a=A b=-", "a=?", "a=A"},
      {"a=A b=A", "a=?", "a=A"},
      {"a=A b=?", "a=?", "a=?"},
  }};
  for (const bool swept : {false, true}) {
    for (const Case& c : cases) {
      stage_->forget({});
      update("1", c.before);
      update("other", c.touch);
      if (swept) sweep();
      restart();
      EXPECT_EQ(update("1", c.touch), c.filled) << c.before;
    }
  }
}

TEST_F(ColumnListTest, ANameThatComesBackHasNoValues) {
  insert("1", "a=A n=1 b=B");
  insert("2", "a=A n=1");
  EXPECT_EQ(stored(KeySpace::values, KeyKind::row), 2);
  EXPECT_EQ(update("1", "a=? n=1 b=?"), "a=A n=1 b=?");
}

TEST_F(ColumnListTest, AGeneratedColumnHasNotVanished) {
  apply(event(Op::snapshot, "1", "a=A g=G b=B"));
  EXPECT_EQ(update("1", "a=? b=?"), "a=A b=B");
  apply(event(Op::snapshot, "2", "a=C g=G b=D"));
  EXPECT_EQ(update("2", "a=? b=?"), "a=C b=D");
  EXPECT_EQ(update("1", "a=? g=? b=?"), "a=A g=? b=B");
}

TEST_F(ColumnListTest, AnOlderEventLeavesTheListAlone) {
  insert("1", "a=A n=1");
  const Event older = event(Op::update, "1", "a=? n=1");
  insert("2", "a=B n=1 b=C");
  EXPECT_EQ(apply(older), "a=? n=1");
  EXPECT_EQ(update("2", "a=? n=1 b=?"), "a=B n=1 b=C");
}

TEST_F(ColumnListTest, EachPartitionHasItsOwnList) {
  insert("1", "a=A b=B");
  Event elsewhere = event(Op::create, "2", "a=C");
  elsewhere.topic.partition = 1;
  apply(elsewhere);
  sweep();
  EXPECT_EQ(update("1", "a=? b=?"), "a=A b=B");
}

TEST_F(ColumnListTest, AnotherTypeOrKeyLosesTheValues) {
  Event first = event(Op::create, "1", "a=A b=B");
  first.cells[0].type = 1;
  apply(first);
  Event retyped = event(Op::update, "1", "a=? b=?");
  retyped.cells[0].type = 2;
  EXPECT_EQ(apply(retyped), "a=? b=B");
  Event rekeyed = event(Op::update, "1", "a=? b=?");
  rekeyed.key_columns = "\1b";
  EXPECT_EQ(apply(rekeyed), "a=? b=?");
}

}  // namespace
}  // namespace detoast
