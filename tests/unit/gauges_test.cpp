#include "processor/stage/loop/gauges.h"

#include <gtest/gtest.h>

namespace detoast {
namespace {

Gauges caught_up_at(int second) {
  return {.phase = Gauges::Phase::running,
          .current_as_of = Gauges::Clock::from_time_t(second),
          .is_caught_up = true,
          .source = {.records_behind = 0}};
}

TEST(GaugesTest, TheLoopThatIsWorstOffDecidesAndCountsAddUp) {
  Gauges ahead = caught_up_at(20);
  ahead.tables["docs"].events = 1;
  Gauges behind = caught_up_at(10);
  behind.is_caught_up = false;
  behind.source.records_behind = 7;
  behind.phase = Gauges::Phase::retrying;
  behind.problem = "an outage";
  behind.tables["docs"].events = 2;
  Gauges all = combined({ahead, behind});
  EXPECT_EQ(all.problem, "an outage");
  EXPECT_EQ(all.current_as_of, behind.current_as_of);
  EXPECT_FALSE(all.is_caught_up);
  EXPECT_EQ(all.source.records_behind, 7U);
  EXPECT_EQ(all.tables["docs"].events, 3U);
}

TEST(GaugesTest, ALoopWithNoShareOfTheInputDoesNotHideTheLag) {
  const Gauges idle{.phase = Gauges::Phase::running, .source = {.has_no_share = true}};
  EXPECT_TRUE(combined({idle, caught_up_at(10)}).is_caught_up);
  EXPECT_FALSE(combined({Gauges{}, caught_up_at(10)}).current_as_of);
}

}  // namespace
}  // namespace detoast
