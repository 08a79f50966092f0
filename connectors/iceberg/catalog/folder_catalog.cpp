// The layout of Iceberg's HadoopCatalog: NAMESPACE/TABLE/metadata has vN.metadata.json for each version, and the latest
// N in version-hint.text. Whoever first gives a file the name of the next version has committed.

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <deque>
#include <fstream>

#include "connectors/iceberg/catalog/metadata_updates.h"
#include "connectors/kit/writable_path.h"
#include "detoast/error.h"
#include "processor/base/file.h"

namespace detoast::iceberg {
namespace {

namespace fs = std::filesystem;

/// Readers take a location for a URL, so a name keeps only the characters that mean nothing in one.
std::string folder_name(std::string_view name) {
  std::string safe;
  for (const unsigned char c : name) {
    const bool is_plain = std::isalnum(c) != 0 || c >= 0x80 || c == '_' || c == '-' || c == ' ' || c == '$' ||
                          (c == '.' && !safe.empty());
    safe += is_plain ? std::string(1, static_cast<char>(c)) : fmt::format("~{:02X}", c);
  }
  return safe;
}

bool is_there(const fs::path& path) {
  if (access(path.c_str(), F_OK) == 0) return true;
  if (errno == ENOENT || errno == ENOTDIR) return false;
  throw Error(ErrorKind::usage,
              fmt::format("cannot read {}: {}", path.string(), std::generic_category().message(errno)),
              "Check the folder's permissions");
}

fs::path version_file(const fs::path& folder, std::int64_t version) {
  return folder / fmt::format("v{}.metadata.json", version);
}

/// Zero if there is no such table. The hint can be behind or missing.
std::int64_t latest_version(const fs::path& folder) {
  std::int64_t version = 0;
  std::ifstream(folder / "version-hint.text") >> version;
  if (version <= 0 || !is_there(version_file(folder, version))) {
    version = 0;
    std::error_code error;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
      const std::string name = entry.path().filename();
      if (name.starts_with('v') && name.ends_with(".metadata.json"))
        version = std::max<std::int64_t>(version, std::strtoll(name.c_str() + 1, nullptr, 10));
    }
  }
  while (is_there(version_file(folder, version + 1))) ++version;
  return version;
}

void write_hint(const fs::path& folder, std::int64_t version) {
  const fs::path draft = folder / (random_uuid() + ".tmp");
  std::error_code ignored;
  if (std::ofstream(draft) << version << std::flush) fs::rename(draft, folder / "version-hint.text", ignored);
}

class FolderCatalog final : public Catalog {
 public:
  explicit FolderCatalog(fs::path root) : root_(std::move(root)) {}

  std::optional<Table> load(const QualifiedName& name, Snapshots which) override {
    const fs::path folder = folder_of(name) / "metadata";
    const std::int64_t version = latest_version(folder);
    if (version == 0) return std::nullopt;
    return table_of(name, read(version_file(folder, version)), which, {});
  }

  void create(const QualifiedName& name, const NewTable& table) override {
    if (latest_version(folder_of(name) / "metadata") == 0)
      publish(folder_of(name) / "metadata", 1, first_metadata("file://" + folder_of(name).string(), table));
  }

  std::optional<Table> commit(const Table& table, const TableUpdate& update) override try {
    const fs::path folder = folder_of(table.name) / "metadata";
    const std::int64_t version = latest_version(folder);
    if (version == 0 || !meets_requirements(read(version_file(folder, version)), update)) return std::nullopt;
    Json metadata = std::move(recent_.back().second);
    recent_.pop_back();
    const std::vector<std::string> unwanted =
        apply_update(metadata, "file://" + version_file(folder, version).string(), update);
    if (!publish(folder, version + 1, metadata)) return std::nullopt;
    std::error_code ignored;
    for (const std::string& url : unwanted) fs::remove(folder / fs::path(url).filename(), ignored);
    return table_of(table.name,
                    recent_.emplace_back(identity_of(version_file(folder, version + 1)), std::move(metadata)).second,
                    Snapshots::named, {});
  } catch (const Json::exception& error) {
    throw Error(ErrorKind::failed,
                fmt::format("the metadata of {} is malformed: {:.200}", table.label(), error.what()));
  }

  // The metadata goes at once, so that no table is left that lacks files.
  void drop(const QualifiedName& name) override {
    const fs::path folder = folder_of(name);
    std::error_code error;
    fs::remove_all(folder / "dropped", error);
    if (!error) fs::rename(folder / "metadata", folder / "dropped", error);
    if (error)
      throw Error(ErrorKind::usage, fmt::format("cannot remove {}: {}", folder.string(), error.message()),
                  "Check the folder's permissions");
    for (const char* part : {"data", "dropped"}) fs::remove_all(folder / part, error);
    fs::remove(folder, error);
  }

  // The files of a table have each other's whole paths in them.
  bool can_rename() const override { return false; }
  void rename(const QualifiedName& /*from*/, const QualifiedName& /*to*/) override {
    throw std::logic_error("a folder's table cannot be renamed");
  }

  // Some readers go by the hint alone.
  void mend(const QualifiedName& name) override {
    const fs::path folder = folder_of(name) / "metadata";
    if (const std::int64_t version = latest_version(folder); version > 0) write_hint(folder, version);
  }
  void check_writable() override { detoast::check_writable(root_); }

 private:
  fs::path folder_of(const QualifiedName& name) const {
    fs::path folder = root_;
    for (const std::string& level : levels_of(name.schema)) folder /= folder_name(level);
    return folder / folder_name(name.name);
  }

  static std::string identity_of(const fs::path& file) {
    struct stat status{};
    stat(file.c_str(), &status);
    return fmt::format("{} {} {} {}", file.string(), status.st_ino, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
  }

  /// It is then the last of `recent_`.
  const Json& read(const fs::path& file) {
    constexpr std::size_t max_recent = 2;
    const std::string identity = identity_of(file);
    const auto found = std::ranges::find(recent_, identity, &std::pair<std::string, Json>::first);
    if (found != recent_.end()) std::swap(*found, recent_.back());
    if (found == recent_.end()) recent_.emplace_back(identity, parse_json(Storage({}).read(file), file.string()));
    if (recent_.size() > max_recent) recent_.pop_front();
    return recent_.back().second;
  }

  /// Returns false if another writer has that version.
  static bool publish(const fs::path& folder, std::int64_t version, const Json& metadata) {
    const fs::path draft = folder / (random_uuid() + ".tmp");
    Storage({}).write(draft, metadata.dump());
    const int failure = link(draft.c_str(), version_file(folder, version).c_str()) == 0 ? 0 : errno;
    unlink(draft.c_str());
    if (failure == EEXIST) return false;
    if (failure != 0) {
      throw Error(failure == ENOSPC ? ErrorKind::transient : ErrorKind::usage,
                  fmt::format("cannot commit in {}: {}", folder.string(), std::generic_category().message(failure)),
                  "The folder needs a file system with hard links");
    }
    // A writer that was frozen can take the name of an old version, which has been removed since.
    if (version > 1 && !is_there(version_file(folder, version - 1)))
      throw Error(ErrorKind::transient, fmt::format("another writer has gone on in {}", folder.string()));
    sync_parent(version_file(folder, version));
    write_hint(folder, version);
    return true;
  }

  fs::path root_;
  /// The metadata that was last used, by the identity of its file. That of an old table takes long to parse.
  std::deque<std::pair<std::string, Json>> recent_;
};

}  // namespace

std::unique_ptr<Catalog> open_folder_catalog(const std::filesystem::path& folder) {
  return std::make_unique<FolderCatalog>(folder);
}

}  // namespace detoast::iceberg
