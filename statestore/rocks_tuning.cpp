#include "statestore/rocks_tuning.h"

#include <rocksdb/cache.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/table.h>
#include <rocksdb/write_buffer_manager.h>
#include <sys/resource.h>

#include <algorithm>

namespace detoast {
namespace {

constexpr std::size_t mebibyte = std::size_t{1} << 20U;
constexpr std::size_t max_open_files = 400;

/// RocksDB's own log prints keys, which hold row values.
class SilentLogger final : public rocksdb::Logger {
 public:
  SilentLogger() : Logger(rocksdb::InfoLogLevel::HEADER_LEVEL) {}
  using Logger::Logv;
  void Logv(const char* /*format*/, va_list /*arguments*/) override {}
};

rocksdb::ColumnFamilyOptions record_options(const std::shared_ptr<rocksdb::Cache>& cache, std::size_t memtable_bytes) {
  rocksdb::BlockBasedTableOptions table;
  table.block_cache = cache;
  table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));
  // Indexes and filters count against the cache, in pieces, so that memory does not grow with the state.
  table.cache_index_and_filter_blocks = true;
  table.index_type = rocksdb::BlockBasedTableOptions::kTwoLevelIndexSearch;
  table.partition_filters = true;
  table.checksum = rocksdb::kXXH3;
  // Pinned, so that a newer RocksDB does not write files that the oldest supported one cannot read.
  table.format_version = 5;

  rocksdb::ColumnFamilyOptions options;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  options.arena_block_size = mebibyte / 4;
  // RocksDB aborts if an empty memtable counts as full.
  options.write_buffer_size = std::max(memtable_bytes, options.arena_block_size);
  options.memtable_whole_key_filtering = true;
  options.memtable_prefix_bloom_size_ratio = 0.02;
  options.compression = rocksdb::kLZ4Compression;
  options.level_compaction_dynamic_level_bytes = true;
  return options;
}

/// Long values go to blob files, which compaction does not rewrite. They arrive compressed, and only the system
/// caches them: in our cache they would push the records out.
rocksdb::ColumnFamilyOptions with_blobs(rocksdb::ColumnFamilyOptions options) {
  options.enable_blob_files = true;
  options.min_blob_size = 1024;
  // BlobCollector counts in files, so those of a compaction are about as large as those of a flush.
  options.blob_file_size = 2 * options.write_buffer_size;
  options.blob_garbage_collection_force_threshold = 0.5;
  options.memtable_prefix_bloom_size_ratio = 0.005;
  return options;
}

/// How many files the stores may keep open. The rest of the process's descriptors are for sockets.
std::size_t file_allowance() {
  rlimit limit{};
  return getrlimit(RLIMIT_NOFILE, &limit) == 0 ? limit.rlim_cur / 2 : max_open_files;
}

std::size_t count_files(const std::filesystem::path& folder) {
  std::size_t count = 0;
  std::error_code error;
  for (std::filesystem::directory_iterator it(folder, error), end; !error && it != end; it.increment(error)) ++count;
  return count;
}

}  // namespace

// The cache has few shards, so that one long value does not overflow its shard.
RocksTuning::RocksTuning(const RocksOptions& options) : cache(rocksdb::NewLRUCache(options.cache_bytes, 1)) {
  const std::size_t buffers_bytes = std::min(options.cache_bytes * 2 / 3, options.max_buffers_bytes);
  database.create_if_missing = true;
  database.create_missing_column_families = true;
  database.write_buffer_manager = std::make_shared<rocksdb::WriteBufferManager>(buffers_bytes, cache);
  database.max_total_wal_size = std::max(2 * buffers_bytes, 32 * mebibyte);
  database.info_log = std::make_shared<SilentLogger>();
  database.max_open_files = static_cast<int>(std::min(max_open_files, file_allowance() / options.stores));
  // All stores use the same threads, to flush and to compact.
  for (const auto pool : {rocksdb::Env::HIGH, rocksdb::Env::LOW}) {
    if (!options.is_read_only) database.env->IncBackgroundThreadsIfNeeded(static_cast<int>(options.stores), pool);
  }
  // Each shard's part of that limit is rounded up, so many shards would overshoot a low one.
  database.table_cache_numshardbits = 1;
  database.allow_fallocate = false;
  database.allow_concurrent_memtable_write = false;
  database.avoid_flush_during_shutdown = true;
  database.stats_dump_period_sec = 0;
  database.stats_persist_period_sec = 0;
  // A torn end of the log is a commit that never returned. Damage before the end must not pass for one, unless the log
  // is never synced and so can have holes.
  database.wal_recovery_mode = options.durability == Durability::synced
                                   ? rocksdb::WALRecoveryMode::kTolerateCorruptedTailRecords
                                   : rocksdb::WALRecoveryMode::kPointInTimeRecovery;

  const rocksdb::ColumnFamilyOptions records = record_options(cache, buffers_bytes / 3);
  families = {{rocksdb::kDefaultColumnFamilyName, records},
              {"values", with_blobs(records)},
              {"journal", with_blobs(record_options(cache, buffers_bytes / 8))}};
}

void RocksTuning::only_read(const std::filesystem::path& folder, std::size_t stores) {
  database.write_buffer_manager.reset();
  // A thread that cannot be started would end the process.
  database.max_file_opening_threads = 1;
  // Files that are open stay readable when their owner removes them.
  if (count_files(folder) <= file_allowance() / stores) database.max_open_files = -1;
}

}  // namespace detoast
