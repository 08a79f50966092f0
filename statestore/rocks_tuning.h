#pragma once

#include <rocksdb/db.h>
#include <rocksdb/version.h>

#include <memory>
#include <vector>

#include "statestore/rocks_store.h"

namespace detoast {

/// What rocksdb::DB::Open() fills in.
#if ROCKSDB_MAJOR >= 10
using OpenedRocks = std::unique_ptr<rocksdb::DB>;
#else
using OpenedRocks = rocksdb::DB*;
#endif

/// The index, among RocksTuning::families, of the undo journal. Each KeySpace has the family of its own number.
inline constexpr std::size_t journal_family = all_key_spaces.size();

/// RocksDB's settings for a memory budget.
struct RocksTuning {
  explicit RocksTuning(const RocksOptions& options);
  /// Adjusts them for a store in `folder` that another process may be writing to.
  void only_read(const std::filesystem::path& folder, std::size_t stores);

  std::shared_ptr<rocksdb::Cache> cache;
  rocksdb::DBOptions database;
  std::vector<rocksdb::ColumnFamilyDescriptor> families;
};

}  // namespace detoast
