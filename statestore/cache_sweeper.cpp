#include "statestore/cache_sweeper.h"

#include <rocksdb/cache.h>

namespace detoast {
namespace {

constexpr std::uint64_t bytes_between_sweeps = std::uint64_t{16} << 20U;
/// A state is small if the cache could hold its files this many times. Blob files are not cached, and do not count.
constexpr std::uint64_t copies_of_a_small_state = 8;

}  // namespace

// RocksDB cannot tell which blocks are dead, so all go. A small state reads its live ones again in milliseconds.
void CacheSweeper::sweep(rocksdb::DB& db, std::uint64_t written_bytes) {
  unswept_bytes_ += written_bytes;
  if (unswept_bytes_ < bytes_between_sweeps) return;
  unswept_bytes_ = 0;
  std::uint64_t state_bytes = 0;
  db.GetAggregatedIntProperty(rocksdb::DB::Properties::kLiveSstFilesSize, &state_bytes);
  if (state_bytes * copies_of_a_small_state <= cache_->GetCapacity()) cache_->EraseUnRefEntries();
}

}  // namespace detoast
