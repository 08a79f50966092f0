#pragma once

#include <rocksdb/db.h>

#include <cstdint>

namespace detoast {

/// Turns RocksDB's collection of garbage in blob files on and off. Left on, it rewrites a fixed share of the files at
/// each compaction, whatever they hold, so its cost would grow with the state.
class BlobCollector {
 public:
  /// Call it after each write.
  rocksdb::Status adjust(rocksdb::DB& db, rocksdb::ColumnFamilyHandle* family, std::uint64_t written_bytes);

 private:
  std::uint64_t bytes_to_next_look_ = 0;
  double share_ = 0;
};

}  // namespace detoast
