#pragma once

#include <rocksdb/db.h>

#include <cstdint>
#include <memory>
#include <utility>

namespace detoast {

/// Frees the cached blocks of files that compaction has deleted. RocksDB keeps them until its cache is full, so the
/// memory of a small state would creep up for hours.
class CacheSweeper {
 public:
  CacheSweeper() = default;
  explicit CacheSweeper(std::shared_ptr<rocksdb::Cache> cache) : cache_(std::move(cache)) {}

  /// Call it after each write.
  void sweep(rocksdb::DB& db, std::uint64_t written_bytes);

 private:
  std::shared_ptr<rocksdb::Cache> cache_;
  std::uint64_t unswept_bytes_ = 0;
};

}  // namespace detoast
