#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>

#include "processor/store.h"

namespace detoast {

struct RocksOptions {
  /// Bounds the caches, indexes and write buffers together.
  std::size_t cache_bytes = std::size_t{96} << 20U;
  /// False for a store that no later run opens: it keeps no log and syncs nothing.
  bool durable = true;
};

/// Opens or creates a RocksDB store in `folder`, and rolls back what a previous process spilled.
std::unique_ptr<Store> open_rocks_store(const std::filesystem::path& folder, const RocksOptions& options);

}  // namespace detoast
