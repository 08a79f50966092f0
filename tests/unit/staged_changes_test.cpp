#include "connectors/iceberg/sink/staged_changes.h"

#include <gtest/gtest.h>

#include <random>

namespace detoast::iceberg {
namespace {

using RowsByKey = std::map<std::string, std::string>;

// So little memory makes thousands of runs, which are merged twice.
TEST(SortedRecordsTest, GivesWhatASortedMapWould) {
  std::mt19937 random(1);
  SortedRecords records(testing::TempDir(), 100);
  std::map<std::pair<std::string, std::int64_t>, std::string> model;
  for (std::int64_t number = 1; number < 10'000; ++number) {
    const std::string key = std::to_string(random() % 3000);
    const std::string value(number % 1000 == 0 ? 200'000 : random() % 40, static_cast<char>(random()));
    records.add({key, static_cast<std::uint64_t>(number), value});
    model[{key, -number}] = value;
    if (number % 500 != 499) continue;
    const std::string prefix = number == 9999 ? "" : key.substr(0, 2);
    auto wanted = model.lower_bound({prefix, INT64_MIN});
    records.visit(prefix, [&](const SortedRecords::Record& record) {
      const bool is_wanted = wanted != model.end() && record.key == wanted->first.first &&
                             std::cmp_equal(record.number, -wanted->first.second) && record.value == wanted->second;
      wanted = is_wanted ? std::next(wanted) : wanted;
      EXPECT_TRUE(is_wanted) << number;
      return is_wanted;
    });
    ASSERT_TRUE(wanted == model.end() || !wanted->first.first.starts_with(prefix)) << number;
  }
}

/// A table that gets the committed changes, beside the rows that it should have at each level of a transaction.
class StagedChangesTest : public testing::Test {
 protected:
  static LakeOptions small_options() {
    LakeOptions options{Arguments()};
    options.folder = testing::TempDir();
    options.sorting_bytes = 2000;
    return options;
  }

  void publish() {
    RowsByKey newest;
    if (changes_.visit_committed(table_,
                                 [&](std::string_view key, std::string_view change) { newest.emplace(key, change); }))
      published_.clear();
    for (const auto& [key, change] : newest)
      change[0] == row_removed ? void(published_.erase(key)) : void(published_[key] = change);
    changes_.forget_committed();
  }

  std::string seen(const std::string& key) {
    const std::optional<std::string> staged = changes_.find(table_, key);
    return staged ? (*staged)[0] == row_removed ? "" : *staged : published_.contains(key) ? published_[key] : "";
  }

  void change_at_random(const std::string& key, unsigned draw, int step) {
    if (draw < 50) {
      changes_.add(table_, key, open_[key] = row_written + std::to_string(step));
    } else if (draw < 70) {
      changes_.add(table_, key, std::string(1, row_removed));
      open_.erase(key);
    } else if (draw < 72) {
      changes_.truncate(table_);
      open_.clear();
    } else if (draw < 80) {
      changes_.set_savepoint();
      saved_ = open_;
    } else if (draw < 84) {
      changes_.roll_back_to_savepoint();
      open_ = saved_;
    } else if (draw < 87) {
      changes_.roll_back();
      open_ = saved_ = committed_;
    } else {
      changes_.commit();
      committed_ = saved_ = open_;
    }
  }

  LakeOptions options_ = small_options();
  StagedChanges changes_{options_};
  StagedTable& table_ = changes_.table({.uuid = "one", .key = RowKey({}, {}, true)});
  RowsByKey published_, committed_, saved_, open_;
};

TEST_F(StagedChangesTest, OnlyWhatIsCommittedReachesTheTableWhileAllIsFound) {
  std::mt19937 random(2);
  for (int step = 0; step < 5000; ++step) {
    const std::string key(1, static_cast<char>('a' + random() % 12));
    ASSERT_EQ(seen(key), open_.contains(key) ? open_[key] : "") << step;
    change_at_random(key, static_cast<unsigned>(random() % 100), step);
    if (random() % 100 > 0) continue;
    publish();
    ASSERT_EQ(published_, committed_) << step;
  }
}

}  // namespace
}  // namespace detoast::iceberg
