// The contract of Store, on each implementation.

#include <gtest/gtest.h>

#include <random>

#include "statestore/memory_store.h"
#include "statestore/rocks_store.h"
#include "tests/unit/scratch_folder.h"

namespace detoast {
namespace {

using Writes = std::initializer_list<std::pair<std::string, std::optional<std::string>>>;

Changes changes(Writes writes, KeySpace key_space = KeySpace::records) {
  Changes made;
  for (const auto& [key, value] : writes) value ? made.put(key_space, key, *value) : made.erase(key_space, key);
  return made;
}

/// The parameter names the implementation.
class StoreTest : public testing::TestWithParam<std::string> {
 protected:
  StoreTest() { reopen(); }

  /// What the next process would find. A store in memory has only its rollback to show for that.
  void reopen() {
    if (GetParam() == "Rocks") {
      store_.reset();
      store_ = open_rocks_store(folder_.path, {});
    } else if (store_) {
      store_->roll_back();
    } else {
      store_ = std::make_unique<MemoryStore>();
    }
  }

  std::string get(std::string_view key, KeySpace key_space = KeySpace::records) {
    std::string value = "left over";
    return store_->get(key_space, key, value) ? value : "absent";
  }

  std::string scan(std::string_view prefix, std::string_view from = {}, int most = 100) {
    std::string seen;
    store_->scan(prefix, from, [&](std::string_view, std::string_view value) {
      seen += value;
      return --most > 0;
    });
    return seen;
  }

  ScratchFolder folder_;
  std::unique_ptr<Store> store_;
};

TEST(RocksStoreTest, AgreesWithTheStoreInMemoryWhileItsCacheTurnsOver) {
  const ScratchFolder folder;
  const std::unique_ptr<Store> rocks = open_rocks_store(folder.path, {std::size_t{1} << 20U, Durability::unsynced});
  MemoryStore memory;
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    Changes writes;
    for (int i = 0; i < 50; ++i) {
      const std::string key = std::to_string(random() % 2000);
      const std::string value(random() % 600, static_cast<char>(round));
      random() % 5 == 0 ? writes.erase(KeySpace::records, key) : writes.put(KeySpace::records, key, value);
    }
    for (Store* store : {rocks.get(), static_cast<Store*>(&memory)}) {
      Changes given = writes;
      if (round % 20 >= 17) {
        store->spill(given);
      } else {
        round % 2 == 0 ? store->begin_commit(given) : store->commit(given);
      }
      if (round % 40 == 19) store->roll_back();
      if (round % 100 == 50) store->erase_all("1");
    }
    for (int i = 0; i < 200; ++i) {
      const std::string key = std::to_string(random() % 2000);
      std::string got;
      std::string wanted;
      const bool exists = memory.get(KeySpace::records, key, wanted);
      ASSERT_EQ(rocks->get(KeySpace::records, key, got), exists) << round;
      ASSERT_TRUE(!exists || got == wanted) << round;
    }
  }
}

TEST(RocksStoreTest, OverwrittenValuesGiveTheirSpaceBack) {
  constexpr std::size_t count = 5000;
  const std::string value(4000, 'v');
  const ScratchFolder folder;
  std::unique_ptr<Store> store = open_rocks_store(folder.path, {std::size_t{3} << 20U, Durability::none});
  std::mt19937 random(1);
  for (std::size_t written = 0; written < 11 * count;) {
    Changes writes;
    for (int i = 0; i < 50; ++i, ++written) writes.put(KeySpace::values, std::to_string(random() % count), value);
    store->commit(writes);
  }
  store.reset();
  std::uintmax_t bytes = 0;
  for (const auto& file : std::filesystem::directory_iterator(folder.path)) bytes += file.file_size();
  // It leaves room for compactions that are behind.
  EXPECT_LT(bytes, 4 * count * value.size());
}

TEST_P(StoreTest, ErasesAPrefixOnBothShelvesAndNothingBesideIt) {
  const Writes writes{{"a", "1"}, {"b", "2"}, {"b\xFF", "3"}, {"c", "4"}};
  for (const KeySpace key_space : all_key_spaces) store_->commit(changes(writes, key_space));
  store_->erase_all("b");
  reopen();
  EXPECT_EQ(scan(""), "14");
  EXPECT_EQ(get("b\xFF", KeySpace::values) + get("c", KeySpace::values), "absent4");
}

TEST_P(StoreTest, TellsEmptyFromAbsentAndOneKeySpaceFromTheOther) {
  const std::string binary("\0\xFF", 2);
  store_->commit(changes({{"a", ""}, {binary, binary}}));
  store_->commit(changes({{"a", std::string(3'000'000, 'v')}}, KeySpace::values));
  reopen();
  EXPECT_EQ(get("a") + get("b") + get(binary), "absent" + binary);
  EXPECT_EQ(get("a", KeySpace::values), std::string(3'000'000, 'v'));
}

TEST_P(StoreTest, ScansInByteOrderWithinThePrefix) {
  store_->commit(changes({{"a", "0"}, {"b", "1"}, {"b\x01", "2"}, {"b\xFF", "3"}, {"b\xFF\xFF", "4"}, {"c", "5"}}));
  store_->commit(changes({{"b0", "long"}}, KeySpace::values));
  EXPECT_EQ(scan(""), "012345");
  EXPECT_EQ(scan("b"), "1234");
  EXPECT_EQ(scan("b\xFF"), "34");
  EXPECT_EQ(scan("b", "b\x02"), "34");
  EXPECT_EQ(scan("b", "a", 2), "12");
  EXPECT_EQ(scan("b", "d"), "");
}

TEST_P(StoreTest, SpilledChangesAreReadableUntilRolledBack) {
  store_->commit(changes({{"changed", "old"}, {"erased", "old"}, {"empty", ""}}));
  for (const bool by_reopening : {false, true}) {
    store_->spill(changes({{"changed", "1"}, {"erased", std::nullopt}, {"empty", "2"}, {"new", "3"}}));
    store_->spill(changes({{"changed", "4"}}));
    store_->spill(changes({{"new", std::string(5000, 'v')}}, KeySpace::values));
    EXPECT_EQ(scan(""), "423");
    by_reopening ? reopen() : store_->roll_back();
    EXPECT_EQ(get("changed") + get("erased") + get("empty") + get("new") + get("new", KeySpace::values),
              "oldoldabsentabsent");
  }
}

TEST_P(StoreTest, ACommitTakesInWhatWasSpilled) {
  store_->spill(changes({{"a", "1"}, {"b", "1"}}));
  store_->commit(changes({{"b", "2"}}));
  store_->spill(changes({{"a", "3"}}));
  reopen();
  EXPECT_EQ(scan(""), "12");
}

TEST_P(StoreTest, WhatIsCommittedApartLeavesTheSpilledChangesUncommitted) {
  store_->commit(changes({{"a", "old"}, {"gone", "old"}}));
  store_->spill(changes({{"a", "spilled"}, {"b", "spilled"}}));
  store_->commit_apart(changes({{"c", "apart"}}));
  store_->erase_all("gone");
  EXPECT_EQ(scan(""), "spilledspilledapart");
  reopen();
  EXPECT_EQ(scan(""), "oldapart");
}

TEST_P(StoreTest, ReclaimingKeepsWhatIsLive) {
  Changes puts;
  Changes erases;
  for (int i = 0; i < 100; ++i) {
    puts.put(KeySpace::values, std::to_string(i), std::string(5000, 'v'));
    if (i > 0) erases.erase(KeySpace::values, std::to_string(i));
  }
  store_->commit(puts);
  store_->commit(erases);
  store_->reclaim(true);
  reopen();
  EXPECT_EQ(get("0", KeySpace::values) + get("1", KeySpace::values), std::string(5000, 'v') + "absent");
}

INSTANTIATE_TEST_SUITE_P(Stores, StoreTest, testing::Values("Memory", "Rocks"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace detoast
