#include "detoast/enricher.h"

#include <gtest/gtest.h>

#include "tests/unit/scratch_folder.h"

namespace detoast {
namespace {

class EnricherTest : public testing::Test {
 protected:
  Enricher open(const char* pipeline = "test") const { return Enricher({folder_.path, pipeline, 16U << 20U}); }

  static void put(Enricher& enricher, int key, char letter) {
    Change change{Change::Kind::insert, "t", {std::to_string(key)}, {}, {{"v", std::string(1000, letter)}}};
    enricher.apply(change);
  }

  /// The first letter of the row's value, or ? if it is unknown.
  static char touch(Enricher& enricher, int key) {
    Change change{Change::Kind::update, "t", {std::to_string(key)}, {}, {{"v", Withheld{}}}};
    const bool is_whole = enricher.apply(change);
    EXPECT_NE(is_whole, std::holds_alternative<Withheld>(change.row[0].value));
    return is_whole ? std::get<std::string>(change.row[0].value)[0] : '?';
  }

  ScratchFolder folder_;
};

TEST_F(EnricherTest, OnlyWhatWasCommittedSurvives) {
  {
    Enricher enricher = open();
    put(enricher, 1, 'a');
    enricher.commit("first");
    // More than is held in memory.
    for (int key = 1; key < 4000; ++key) put(enricher, key, 'b');
    EXPECT_EQ(touch(enricher, 1), 'b');
  }
  Enricher enricher = open();
  EXPECT_EQ(enricher.position(), "first");
  EXPECT_EQ(touch(enricher, 1), 'a');
  EXPECT_EQ(touch(enricher, 2), '?');
}

TEST_F(EnricherTest, ForgettingCanBeRolledBack) {
  Enricher enricher = open();
  put(enricher, 1, 'a');
  enricher.commit("1");
  enricher.forget("t");
  EXPECT_EQ(touch(enricher, 1), '?');
  enricher.roll_back();
  EXPECT_EQ(touch(enricher, 1), 'a');
}

TEST_F(EnricherTest, RefusesASecondUserAnotherPipelineAndAMissingKey) {
  {
    Enricher enricher = open();
    EXPECT_THROW(open(), Error);
    Change keyless{Change::Kind::update, "t"};
    EXPECT_THROW(enricher.apply(keyless), Error);
  }
  EXPECT_THROW(open("other"), Error);
}

}  // namespace
}  // namespace detoast
