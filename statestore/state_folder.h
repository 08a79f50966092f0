#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "processor/base/file.h"
#include "statestore/rocks_store.h"

namespace detoast {

/// The version of everything in a state folder. docs/state-format.md describes it.
inline constexpr int state_format_version = 1;

inline constexpr std::size_t max_stores = 64;
/// The folder in it for what a sink can make again.
inline constexpr const char* sink_folder_name = "sink";

/// A state folder, locked for as long as this object lives.
class StateFolder {
 public:
  /// Creates the folder if it is missing or empty. Refuses one that is locked, has a newer format, holds other files,
  /// or was made for another `pipeline`, which is a description such as "capture from slot detoast". It opens
  /// `options.stores` stores, and removes any further ones.
  StateFolder(const std::filesystem::path& path, const std::string& pipeline, const RocksOptions& options);

  Store& store(std::size_t index = 0) { return *stores_[index]; }

  /// Throws unless `path` is a state folder of a known format, and returns its pipeline. It takes no lock.
  static std::string read_pipeline(const std::filesystem::path& path);
  /// Nothing for a folder that is missing or empty.
  static std::optional<std::string> read_pipeline_if_any(const std::filesystem::path& path);
  /// True while a process has it locked.
  static bool is_in_use(const std::filesystem::path& path);
  /// What each of its stores has committed so far. There is at least one. It takes no lock.
  static std::vector<std::unique_ptr<Store>> open_to_read(const std::filesystem::path& path);

  static File lock(const std::filesystem::path& path);
  /// Removes its own files and these, and then the folder if that is empty. It must be locked.
  static void remove(const std::filesystem::path& path, const std::vector<std::string>& more_files);

 private:
  File lock_;
  std::vector<std::unique_ptr<Store>> stores_;
};

/// A store in a new folder under TMPDIR, which goes with it.
class TemporaryStore {
 public:
  explicit TemporaryStore(std::size_t cache_bytes);
  TemporaryStore(const TemporaryStore&) = delete;
  TemporaryStore& operator=(const TemporaryStore&) = delete;
  ~TemporaryStore();

  /// Opens it on first use.
  Store& store();

 private:
  std::size_t cache_bytes_;
  std::filesystem::path path_;
  std::unique_ptr<Store> store_;
};

}  // namespace detoast
