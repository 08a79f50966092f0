// The parts of relay that need no broker.

#include <gtest/gtest.h>

#include <deque>

#include "connectors/kafka/relay/held_records.h"
#include "connectors/kafka/relay/start_plan.h"
#include "detoast/error.h"
#include "tests/unit/test_events.h"

namespace detoast::kafka {
namespace {

TEST(BookmarkTest, HasTheTextOfVersionOne) {
  const std::string text = "detoast 1 18446744073709551615 4 2 30 7 5 -1 9 00ff";
  const Bookmark bookmark = Bookmark::parse(text).value();
  EXPECT_EQ(bookmark.changelog_end, 30);
  EXPECT_EQ(bookmark.wait, (Wait{-1, Lsn{9}, std::string("\0\xFF", 2)}));
  EXPECT_EQ(bookmark.text(), text);
  EXPECT_FALSE(Bookmark::parse("detoast 1 1 4 2 30 7 5").value().wait);
}

TEST(BookmarkTest, TellsForeignTextFromANewerVersion) {
  for (const char* text : {"", "kafka-streams", "detoast", "detoast 1 1 4"})
    EXPECT_FALSE(Bookmark::parse(text)) << text;
  EXPECT_THROW(Bookmark::parse("detoast 2 anything"), Error);
}

TEST(TopicNamesTest, KeepsTheInternalTopicsOfAllGroupsApartAndLegal) {
  const auto changelog = [](const std::string& group, const std::string& input) {
    return TopicNames({"^"}, group, ".enriched", "").changelog(input);
  };
  EXPECT_EQ(changelog("shop", "a.b"), "detoast-internal.shop.changelog.a.b");
  EXPECT_NE(changelog("a.changelog", "b"), changelog("a", "changelog.b"));
  EXPECT_NE(changelog("a b", "t"), changelog("a/b", "t"));
  EXPECT_EQ(changelog("a b", "t").find(' '), std::string::npos);
  const std::string long_name(248, 't');
  EXPECT_EQ(changelog("g", long_name + "1").size(), 249U);
  EXPECT_NE(changelog("g", long_name + "1"), changelog("g", long_name + "2"));
}

/// A partition at offset 50 of 10 to 90, whose changelog ends at 30. The local state is at 20.
class StartPlanTest : public testing::Test {
 protected:
  StartPlan plan() const { return plan_start(route_, found_); }

  Route route_{.partitions = 4, .tombstones_kept_s = 1000};
  Findings found_{.committed = {{"t", 0}, 50, Bookmark{.lineage = 7, .partitions = 4, .changelog_end = 30}.text()},
                  .input = {10, 90},
                  .changelog = {0, 35},
                  .local = LocalMark{7, 20, 5000},
                  .now_s = 5001};
};

TEST_F(StartPlanTest, CatchesUpOnlyAStateOfItsLineageThatIsNeitherAheadNorTooOld) {
  EXPECT_TRUE(plan().kept && plan().gap.empty() && plan().offset == 50);
  for (const LocalMark mark : {LocalMark{8, 20, 5000}, LocalMark{7, 31, 5000}, LocalMark{7, 20, 4400}}) {
    found_.local = mark;
    EXPECT_TRUE(!plan().kept && plan().gap.empty());
  }
  found_.local = {7, 30, 0};
  EXPECT_TRUE(plan().kept);
}

TEST_F(StartPlanTest, AStartThatOnlyCompactionMovedIsNoGap) {
  found_.input.start = 60;
  found_.changelog.start = 15;
  EXPECT_NE(plan().gap, "");
  route_.input_expires = false;
  EXPECT_TRUE(plan().gap.empty() && plan().offset == 60 && !plan().is_new);
  route_.changelog_expires = true;
  EXPECT_TRUE(!plan().gap.empty() && plan().is_new && plan().bookmark.changelog_start == 35);
}

TEST_F(StartPlanTest, AnInputThatEndsBeforeTheOffsetIsReadAgainFromItsStart) {
  found_.input = {0, 40};
  EXPECT_TRUE(!plan().gap.empty() && plan().offset == 0);
}

TEST_F(StartPlanTest, ANewGroupMayBeGivenItsFirstOffsets) {
  found_.committed.metadata.clear();
  found_.local.reset();
  found_.changelog = {};
  EXPECT_TRUE(plan().gap.empty() && plan().is_new && plan().offset == 50);
}

/// A create of the columns a and b waits at the front.
class HeldRecordsTest : public testing::Test {
 protected:
  HeldRecordsTest() { held_.push_front(item(Op::create, "0", "a=? b=?")); }

  Item item(Op op, std::string_view key, std::string_view row = {}) {
    Item made{.event = events_.make(op, key, row, 1), .raw = &records_.emplace_back()};
    made.event.topic.key_change = KeyChange::yes;
    return made;
  }
  bool can_hand_over(std::string_view key) { return held_.push_back(item(Op::remove, key)); }

  TestEvents events_;
  std::deque<InputRecord> records_;
  HeldRecords held_;
};

TEST_F(HeldRecordsTest, ADeleteHandsOverEarlyOnlyIfNothingBeforeItConcernsItsRow) {
  held_.push_back(item(Op::update, "1", "a=A b=?"));
  EXPECT_FALSE(can_hand_over("0"));
  EXPECT_FALSE(can_hand_over("1"));
  EXPECT_TRUE(can_hand_over("2"));
  while (held_.size() > 1) held_.take_front();
  EXPECT_TRUE(can_hand_over("1"));
}

TEST_F(HeldRecordsTest, NoDeleteHandsOverPastChangedColumnsOrATruncate) {
  for (const Item& barrier : {item(Op::update, "1", "a=A"), item(Op::truncate, "")}) {
    held_.push_back(barrier);
    held_.push_back(item(Op::update, "1", "a=A"));
    EXPECT_FALSE(can_hand_over("2"));
    while (held_.size() > 1) held_.take_front();
    EXPECT_TRUE(can_hand_over(std::to_string(records_.size() + 10)));
  }
}

}  // namespace
}  // namespace detoast::kafka
