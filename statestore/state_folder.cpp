#include "statestore/state_folder.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <sys/file.h>
#include <unistd.h>

#include <cstdlib>

#include "detoast/error.h"
#include "statestore/memory_store.h"

namespace detoast {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view manifest_name = "detoast.json";
constexpr std::string_view lock_name = "lock";

std::string store_name(std::size_t index) { return index == 0 ? "db" : fmt::format("db-{}", index + 1); }

void remove_entry(const fs::path& path) {
  std::error_code error;
  if (fs::remove(path.string() + ".tmp", error); !error) fs::remove_all(path, error);
  if (error)
    throw Error(ErrorKind::failed, fmt::format("cannot remove {}: {}", path.string(), error.message()),
                "Run as its owner");
}

// Each is renamed first, so that a removal that is cut short leaves no store that lacks files.
void remove_stores(const fs::path& path, std::size_t first) {
  for (std::size_t i = first; i < max_stores; ++i) {
    const fs::path gone = path / (store_name(i) + ".removed");
    remove_entry(gone);
    std::error_code error;
    fs::rename(path / store_name(i), gone, error);
    remove_entry(error ? path / store_name(i) : gone);
  }
}

bool has_manifest(const fs::path& path) {
  std::error_code error;
  return fs::exists(path / manifest_name, error);
}

void refuse_other_files(const fs::path& path, const fs::directory_iterator& entries) {
  for (const fs::directory_entry& entry : entries) {
    const std::string name = entry.path().filename().string();
    if (name == lock_name || name == "lost+found" || name.starts_with(manifest_name)) continue;
    throw Error(ErrorKind::usage, fmt::format("{} is not a detoast state folder, and is not empty", path.string()),
                "Give --state a new or empty folder");
  }
}

/// Makes sure that a folder without a manifest exists and holds nothing but what a cut-short creation leaves.
void prepare_new(const fs::path& path) {
  std::error_code error;
  // Only its owner may read it, since it holds row values.
  if (fs::create_directories(path, error)) fs::permissions(path, fs::perms::owner_all, error);
  const fs::directory_iterator entries = error ? fs::directory_iterator() : fs::directory_iterator(path, error);
  if (error) {
    throw Error(ErrorKind::usage, fmt::format("cannot use {} as a state folder: {}", path.string(), error.message()),
                "Give --state a folder that this user can write to");
  }
  refuse_other_files(path, entries);
}

}  // namespace

// The second lock only tells is_in_use(), which can ask about it without taking it.
File StateFolder::lock(const fs::path& path) {
  File file(path / lock_name, O_RDWR | O_CREAT);
  if (flock(file.descriptor(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) file.fail("lock");
    throw Error(ErrorKind::failed,
                fmt::format("the state folder {} is locked: it is in use by another process", path.string()),
                "Stop that process, or give this one a folder of its own");
  }
  struct flock whole{.l_type = F_WRLCK};
  fcntl(file.descriptor(), F_OFD_SETLK, &whole);
  return file;
}

bool StateFolder::is_in_use(const fs::path& path) {
  if (std::error_code error; !fs::exists(path / lock_name, error)) return false;
  const File file(path / lock_name, O_RDONLY);
  struct flock whole{.l_type = F_RDLCK};
  return fcntl(file.descriptor(), F_OFD_GETLK, &whole) == 0 && whole.l_type != F_UNLCK;
}

std::vector<std::unique_ptr<Store>> StateFolder::open_to_read(const fs::path& path) {
  std::vector<fs::path> folders;
  for (std::size_t i = 0; i < max_stores; ++i) {
    if (std::error_code error; fs::exists(path / store_name(i) / "CURRENT", error) || error)
      folders.push_back(path / store_name(i));
  }
  // The log of a running pipeline ends anywhere.
  const RocksOptions options{std::size_t{16} << 20U, is_in_use(path) ? Durability::unsynced : Durability::synced, true,
                             folders.size()};
  std::vector<std::unique_ptr<Store>> stores;
  stores.reserve(folders.size());
  for (const fs::path& folder : folders) stores.push_back(open_rocks_store(folder, options));
  if (stores.empty()) stores.push_back(std::make_unique<MemoryStore>());
  return stores;
}

// The manifest goes last, so that a removal that is cut short can be run again.
void StateFolder::remove(const fs::path& path, const std::vector<std::string>& more_files) {
  remove_stores(path, 0);
  remove_entry(path / "requests");
  remove_entry(path / sink_folder_name);
  for (const std::string& name : more_files) remove_entry(path / name);
  remove_entry(path / manifest_name);
  remove_entry(path / lock_name);
  if (std::error_code error; fs::is_empty(path, error)) fs::remove(path, error);
}

std::optional<std::string> StateFolder::read_pipeline_if_any(const fs::path& path) {
  if (has_manifest(path)) return read_pipeline(path);
  std::error_code error;
  if (fs::exists(path, error) && !fs::is_directory(path, error)) return read_pipeline(path);
  refuse_other_files(path, fs::directory_iterator(path, error));
  return std::nullopt;
}

std::string StateFolder::read_pipeline(const fs::path& path) {
  if (!has_manifest(path)) {
    throw Error(ErrorKind::usage,
                fmt::format("{} is not a detoast state folder, or this user may not read it", path.string()),
                "Give --state the folder that the pipeline uses");
  }
  const auto manifest = nlohmann::json::parse(read_file(path / manifest_name), nullptr, false);
  const auto has = [&](const char* name, nlohmann::json::value_t type) {
    return manifest.contains(name) && manifest[name].type() == type;
  };
  const bool has_version = has("format_version", nlohmann::json::value_t::number_unsigned);
  if (has_version && manifest["format_version"] > state_format_version) {
    throw Error(ErrorKind::usage,
                fmt::format("the state folder {} has format version {}, which is newer than this detoast's {}",
                            path.string(), manifest["format_version"].dump(), state_format_version),
                "Upgrade detoast, or give --state a new folder");
  }
  if (!has_version || !has("pipeline", nlohmann::json::value_t::string)) {
    throw Error(ErrorKind::failed, fmt::format("{} is damaged", (path / manifest_name).string()),
                "Restore the folder from a copy, or give --state a new one");
  }
  return manifest["pipeline"];
}

StateFolder::StateFolder(const fs::path& path, const std::string& pipeline, const RocksOptions& options) {
  if (!has_manifest(path)) prepare_new(path);
  lock_ = lock(path);
  const nlohmann::json manifest{{"format_version", state_format_version}, {"pipeline", pipeline}};
  const std::string text = manifest.dump(2, ' ', false, nlohmann::json::error_handler_t::replace);
  if (!has_manifest(path)) replace_file(path / manifest_name, text + "\n");
  if (const std::string owner = read_pipeline(path);
      owner != nlohmann::json::parse(text)["pipeline"].get<std::string>()) {
    throw Error(ErrorKind::usage,
                fmt::format("the state folder {} belongs to another pipeline ({}), not to this one ({})", path.string(),
                            owner, pipeline),
                "Give each pipeline a folder of its own");
  }
  remove_stores(path, options.stores);
  for (std::size_t i = 0; i < options.stores; ++i) stores_.push_back(open_rocks_store(path / store_name(i), options));
}

TemporaryStore::TemporaryStore(std::size_t cache_bytes) : cache_bytes_(cache_bytes) {}

Store& TemporaryStore::store() {
  if (store_) return *store_;
  const char* root = std::getenv("TMPDIR");
  std::string name = fmt::format("{}/detoast-XXXXXX", root != nullptr && *root != '\0' ? root : "/tmp");
  if (mkdtemp(name.data()) == nullptr) {
    throw Error(
        ErrorKind::failed,
        fmt::format("cannot create a temporary folder like {}: {}", name, std::generic_category().message(errno)),
        "Set TMPDIR to a folder that this user can write to");
  }
  path_ = name;
  store_ = open_rocks_store(path_, {.cache_bytes = cache_bytes_, .durability = Durability::none});
  return *store_;
}

TemporaryStore::~TemporaryStore() {
  store_.reset();
  std::error_code ignored;
  if (!path_.empty()) fs::remove_all(path_, ignored);
}

}  // namespace detoast
