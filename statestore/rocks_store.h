#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>

#include "processor/model/store.h"

namespace detoast {

enum class Durability : std::uint8_t {
  synced,    ///< A commit survives a power cut.
  unsynced,  ///< A power cut may take the last commits, whole. For a state that a changelog backs.
  none,      ///< For a store that no later run opens. It keeps no log.
};

struct RocksOptions {
  /// Bounds the caches, indexes and write buffers together.
  std::size_t cache_bytes = std::size_t{96} << 20U;
  Durability durability = Durability::synced;
  /// It only reads, what was committed when it opened, and another process may have the folder.
  bool is_read_only = false;
  /// How many such stores the process has. They share its limit on open files.
  std::size_t stores = 1;
  /// Bounds the write buffers alone.
  std::size_t max_buffers_bytes = SIZE_MAX;
};

/// Opens or creates a RocksDB store in `folder`, and rolls back what a previous process spilled.
std::unique_ptr<Store> open_rocks_store(const std::filesystem::path& folder, const RocksOptions& options);

}  // namespace detoast
