#include <gtest/gtest.h>

#include "tests/unit/stage_fixture.h"

namespace detoast {
namespace {

/// A source like MySQL under binlog_row_image=NOBLOB.
class WithheldNullTest : public StageFixture {
 protected:
  Event change(Op op, std::string_view row) {
    return events_.make(op, "1", row, at_ += 10, {.reports_schema_changes = true, .may_withhold_null = true});
  }
};

TEST_F(WithheldNullTest, ANullIsFilledInLikeAValue) {
  apply(change(Op::create, "a=- b=x"));
  restart();
  EXPECT_EQ(apply(change(Op::update, "a=? b=?")), "a=- b=x");
  apply(change(Op::update, "a=A b=-"));
  EXPECT_EQ(apply(change(Op::update, "a=? b=?")), "a=A b=-");
}

TEST_F(WithheldNullTest, AnInsertIsNotFilledFromAnEarlierRowOfItsKey) {
  apply(change(Op::create, "a=A"));
  EXPECT_EQ(apply(change(Op::create, "a=?")), "a=?");
  EXPECT_EQ(apply(change(Op::update, "a=?")), "a=?");
}

TEST_F(WithheldNullTest, ANullThatWasReadAfterTheEventIsNotFilledIn) {
  Event row = change(Op::snapshot, "a=-");
  row.read_at.commit_time_us = at_ + 15;
  apply(row);
  EXPECT_EQ(apply(change(Op::update, "a=?")), "a=?");
}

TEST_F(WithheldNullTest, WithoutTheTraitAStoredNullFillsNothing) {
  const SourceTraits postgres{.reports_schema_changes = true};
  apply(events_.make(Op::create, "1", "a=- b=B", 1, postgres));
  EXPECT_EQ(apply(events_.make(Op::update, "1", "a=? b=?", 2, postgres)), "a=? b=B");
}

}  // namespace
}  // namespace detoast
