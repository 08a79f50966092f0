#include "statestore/cache_sweeper.h"

#include <gtest/gtest.h>
#include <rocksdb/cache.h>

#include "statestore/rocks_tuning.h"
#include "tests/unit/scratch_folder.h"

namespace detoast {
namespace {

TEST(CacheSweeperTest, EmptiesTheCacheOfASmallStateFromTimeToTime) {
  const ScratchFolder folder;
  RocksTuning tuning({});
  // Its buffers would fill the small cache below.
  tuning.database.write_buffer_manager.reset();
  std::vector<rocksdb::ColumnFamilyHandle*> families;
  OpenedRocks opened{};
  ASSERT_TRUE(rocksdb::DB::Open(tuning.database, folder.path.string(), tuning.families, &families, &opened).ok());
  const std::unique_ptr<rocksdb::DB> db(std::exchange(opened, {}));
  CacheSweeper sweeper(tuning.cache);
  const auto cached_bytes_after = [&](std::uint64_t written_mebibytes) {
    std::string value(100, 'v');
    bool is_ok = true;
    for (int key = 0; key < 2000; ++key) is_ok &= db->Put({}, std::to_string(key), value).ok();
    is_ok &= db->CompactRange({}, nullptr, nullptr).ok();
    for (int key = 0; key < 2000; ++key) is_ok &= db->Get({}, std::to_string(key), &value).ok();
    EXPECT_TRUE(is_ok);
    sweeper.sweep(*db, written_mebibytes << 20U);
    return tuning.cache->GetUsage() - tuning.cache->GetPinnedUsage();
  };

  EXPECT_GT(cached_bytes_after(10), 200'000U);
  EXPECT_EQ(cached_bytes_after(10), 0U);
  std::uint64_t file_bytes = 0;
  ASSERT_TRUE(db->GetIntProperty(rocksdb::DB::Properties::kLiveSstFilesSize, &file_bytes));
  tuning.cache->SetCapacity(4 * file_bytes);
  EXPECT_GT(cached_bytes_after(20), 0U);
  for (rocksdb::ColumnFamilyHandle* family : families) EXPECT_TRUE(db->DestroyColumnFamilyHandle(family).ok());
}

}  // namespace
}  // namespace detoast
