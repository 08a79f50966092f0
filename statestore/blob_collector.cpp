#include "statestore/blob_collector.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace detoast {
namespace {

/// The share of the blob files, oldest first, that a compaction should rewrite. It is zero until a third of them is
/// garbage, and then a few times what a compaction takes in.
double share_to_rewrite(std::uint64_t file_bytes, std::uint64_t garbage_bytes, std::uint64_t memtable_bytes) {
  if (garbage_bytes == 0 || garbage_bytes < file_bytes / 3) return 0;
  // A compaction takes in four memtables. Each change of the share is a synced write, so it moves in powers of two.
  const double wanted = 16 * static_cast<double>(memtable_bytes) / static_cast<double>(file_bytes);
  return std::min(std::exp2(std::ceil(std::log2(wanted))), 0.25);
}

}  // namespace

rocksdb::Status BlobCollector::adjust(rocksdb::DB& db, rocksdb::ColumnFamilyHandle* family,
                                      std::uint64_t written_bytes) {
  bytes_to_next_look_ -= std::min(bytes_to_next_look_, written_bytes);
  if (bytes_to_next_look_ > 0) return {};
  const std::uint64_t memtable_bytes = bytes_to_next_look_ = db.GetOptions(family).write_buffer_size;
  std::uint64_t file_bytes = 0;
  std::uint64_t garbage_bytes = 0;
  db.GetIntProperty(family, rocksdb::DB::Properties::kLiveBlobFileSize, &file_bytes);
  db.GetIntProperty(family, rocksdb::DB::Properties::kLiveBlobFileGarbageSize, &garbage_bytes);
  const double share = share_to_rewrite(file_bytes, garbage_bytes, memtable_bytes);
  if (share == share_) return {};
  share_ = share;
  return db.SetOptions(family, {{"enable_blob_garbage_collection", share > 0 ? "true" : "false"},
                                {"blob_garbage_collection_age_cutoff", fmt::format("{:f}", share)}});
}

}  // namespace detoast
