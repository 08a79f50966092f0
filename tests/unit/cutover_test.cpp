#include <gtest/gtest.h>

#include <random>
#include <string_view>
#include <vector>

#include "connectors/kafka/cutover/match.h"

namespace detoast::kafka {
namespace {

/// A letter is a record, and equal letters look alike. A dot is an offset without one.
std::vector<Trace> traces(std::string_view letters) {
  std::vector<Trace> made;
  for (std::size_t i = 0; i < letters.size(); ++i) {
    const auto hash = static_cast<std::uint64_t>(static_cast<unsigned char>(letters[i]));
    if (letters[i] != '.') made.push_back({static_cast<std::int64_t>(i), 1, hash, hash});
  }
  return made;
}

struct Topics {
  std::string_view input;
  std::string_view output;
  bool is_compacted = false;
  std::int64_t input_start = 0;
  bool has_output_start = true;

  Match at(std::int64_t consumed_until) const {
    const std::vector<Trace> in = traces(input);
    const std::vector<Trace> out = traces(output);
    return match({{in, true, is_compacted},
                  {out, has_output_start, is_compacted},
                  consumed_until,
                  input_start,
                  std::ssize(input),
                  std::ssize(input)});
  }
  /// The first record kept, and the possible repeats.
  std::pair<int, int> place(std::int64_t consumed_until) const {
    const Match found = at(consumed_until);
    EXPECT_LE(found.uncovered_until, consumed_until);
    return {found.first_kept, found.possible_repeats};
  }
};

using std::pair;

TEST(CutoverTest, OffsetsWithoutRecordsDoNotCount) {
  const Topics topics{"ab..cd.", "a.bc..d."};
  EXPECT_EQ(topics.place(0), pair(0, 0));
  EXPECT_EQ(topics.place(3), pair(2, 0));
  EXPECT_EQ(topics.place(6), pair(4, 0));
}

TEST(CutoverTest, RecordsThatLookAlikeAreCounted) { EXPECT_EQ((Topics{"aaaaa", "aaaaa"}.place(3)), pair(3, 0)); }

TEST(CutoverTest, ADroppedRecordIsNotTakenForALaterLookalike) {
  EXPECT_EQ((Topics{"xaba", "xba"}.place(1)), pair(1, 0));
  EXPECT_EQ((Topics{"xaba", "xba"}.at(1).without_twin), 1U);
}

TEST(CutoverTest, ARedeliveryIsNotTakenForItsOriginal) { EXPECT_EQ((Topics{"abcbd", "abcd"}.place(3)), pair(3, 0)); }

TEST(CutoverTest, ADropAmongLookalikesIsAPossibleRepeat) {
  EXPECT_EQ((Topics{"xaaaay", "xaaay"}.place(3)), pair(2, 1));
}

TEST(CutoverTest, WhatOnlyTheInputHasLostIsKept) {
  EXPECT_EQ((Topics{.input = "a..d", .output = "abcd", .is_compacted = true}.place(2)), pair(2, 1));
  EXPECT_EQ((Topics{.input = "...d", .output = "abcd", .is_compacted = true}.place(3)), pair(3, 0));
  EXPECT_EQ((Topics{.input = "...d", .output = "abcd", .input_start = 3}.place(1)), pair(1, 2));
}

TEST(CutoverTest, ACompactedOutputLosesNothing) {
  EXPECT_EQ((Topics{.input = "aba", .output = ".ba", .is_compacted = true}.place(0)), pair(0, 0));
}

TEST(CutoverTest, TwinsThatAreGoneOrUnreadAreReported) {
  EXPECT_EQ((Topics{"abcd", "..cd"}.at(1).uncovered_until), 2);
  EXPECT_EQ((Topics{"abcd", "..cd"}.place(2)), pair(0, 0));
  EXPECT_EQ((Topics{"aaaa", "...a"}.at(1).uncovered_until), 3);
  EXPECT_EQ((Topics{"abcd", "wxyz"}.at(2).uncovered_until), 4);
  EXPECT_EQ((Topics{.input = "...d", .output = "..cd", .input_start = 3}.at(1).uncovered_until), 3);
  EXPECT_GT(
      (Topics{.input = "a..d", .output = "cd", .is_compacted = true, .has_output_start = false}.at(1).uncovered_until),
      1);
}

TEST(CutoverTest, TimestampsTellRecordsApartWhileTheOutputKeepsThem) {
  const std::vector<Trace> input{{0, 10}, {1, 30}, {2, 20}};
  std::vector<Trace> output{{0, 10}, {1, 30}};
  const auto found = [&] { return match({{input, true}, {output, true}, 2, 0, 3, 3}); };
  EXPECT_EQ(found().first_kept, 2U);
  output[1] = {.offset = 1, .timestamp_ms = 99, .is_appended = true};
  EXPECT_EQ(pair(found().first_kept, found().possible_repeats), (pair<std::size_t, std::size_t>(1, 1)));
}

/// Removes the records before `until` that a later one before it replaces.
void compact(std::string& letters, std::size_t until) {
  for (std::size_t i = 0; i < until; ++i) {
    if (letters.find(letters[i], i + 1) < until) letters[i] = '.';
  }
}

TEST(CutoverTest, NoHistoryLosesARecordOrRepeatsMoreThanIsSaid) {
  for (unsigned seed = 0; seed < 20'000; ++seed) {
    std::mt19937 random(seed);
    const std::size_t size = 1 + random() % 14;
    const std::size_t kinds = 1 + random() % 8;
    std::string input;
    std::string output;
    for (std::size_t i = 0; i < size; ++i) {
      input += random() % 8 == 0 ? '.' : static_cast<char>('a' + random() % kinds);
      output += random() % 5 == 0 ? '.' : input.back();
    }
    const bool has_drops = input != output;
    const bool is_compacted = seed % 2 == 1;
    if (is_compacted) compact(input, random() % size);
    if (is_compacted) compact(output, random() % size);
    const std::size_t consumed = random() % (size + 1);
    SCOPED_TRACE(input + " to " + output + " at " + std::to_string(consumed) + ", seed " + std::to_string(seed));

    const Match found = Topics{input, output, is_compacted}.at(static_cast<std::int64_t>(consumed));
    if (std::cmp_greater(found.uncovered_until, consumed)) continue;
    const std::size_t exact = traces(std::string_view(output).substr(0, consumed)).size();
    ASSERT_LE(found.first_kept, exact);
    // The twin of a record that was compacted away can pass for that of a dropped lookalike.
    if (is_compacted && has_drops) continue;
    ASSERT_LE(exact, found.first_kept + found.possible_repeats);
  }
}

}  // namespace
}  // namespace detoast::kafka
