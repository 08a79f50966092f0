#include "connectors/iceberg/catalog/storage.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/core.h>

#include <deque>

#include "detoast/error.h"
#include "processor/base/file.h"

namespace detoast::iceberg {
namespace {

bool is_local(std::string_view url) { return url.starts_with('/') || url.starts_with("file:"); }

std::string path_of(std::string_view url) {
  if (!url.starts_with('/'))
    url.remove_prefix(std::min(url.size(), url.find_first_not_of('/', url.find(':') + 1)) - (is_local(url) ? 1 : 0));
  return std::string(url);
}

Component* load_component() {
  std::error_code error;
  const std::filesystem::path home = std::filesystem::read_symlink("/proc/self/exe", error).parent_path();
  std::string why = "is not installed";
  for (const std::filesystem::path& path : {home / "parquet.so", home / "../lib/detoast/parquet.so"}) {
    if (!std::filesystem::exists(path, error)) continue;
    void* const library = dlopen(path.c_str(), RTLD_NOW);
    const auto open =
        reinterpret_cast<OpenComponent>(library != nullptr ? dlsym(library, open_component_name) : nullptr);
    if (Component* const found = open != nullptr ? open(DETOAST_VERSION) : nullptr) return found;
    why = open != nullptr ? "is of another version" : fmt::format("cannot be loaded: {}", dlerror());
  }
  throw Error(ErrorKind::usage, "Iceberg needs detoast's Parquet component, which " + why,
              "Install the package detoast-iceberg " DETOAST_VERSION);
}

}  // namespace

Component& component() {
  static Component* const loaded = load_component();
  return *loaded;
}

Storage::Storage(const Properties& properties) {
  const auto first_of = [&](std::initializer_list<const char*> names) -> std::string {
    for (const char* name : names) {
      if (properties.contains(name)) return properties.at(name);
      if (const char* value = std::getenv(name); value != nullptr && *value != '\0') return value;
    }
    return "";
  };
  s3_ = {first_of({"s3.endpoint", "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"}),
         first_of({"s3.region", "client.region", "AWS_REGION", "AWS_DEFAULT_REGION"}),
         first_of({"s3.access-key-id"}),
         first_of({"s3.secret-access-key"}),
         first_of({"s3.session-token"}),
         first_of({"s3.path-style-access"}) == "false"};
  if (s3_.region.empty()) s3_.region = "us-east-1";
  while (s3_.endpoint.ends_with('/')) s3_.endpoint.pop_back();
}

// A client takes time to make, and a catalog may vend other keys for each table.
std::shared_ptr<FileSystem> Storage::files_for(const std::string& url) const {
  if (is_local(url)) return component().local_files();
  if (!url.starts_with("s3://") && !url.starts_with("s3a://"))
    throw Error(ErrorKind::usage, fmt::format("{:.200} is neither in S3 nor in a local folder", url),
                "Give the catalog a warehouse in one of those");
  constexpr std::size_t max_clients = 4;
  // It is never destroyed, since AWS's library may have ended by then.
  static auto& clients = *new std::deque<std::pair<S3Access, std::shared_ptr<FileSystem>>>;
  for (const auto& [access, client] : clients) {
    if (access == s3_) return client;
  }
  if (clients.size() == max_clients) clients.pop_front();
  return clients.emplace_back(s3_, component().s3(s3_)).second;
}

std::string Storage::read(const std::string& url) const {
  return files_for(url)->read(path_of(url), max_metadata_bytes);
}

void Storage::write(const std::string& url, std::string_view bytes) const {
  if (is_local(url)) create_folders(std::filesystem::path(path_of(url)).parent_path());
  files_for(url)->write(path_of(url), bytes);
  finish(url);
}

void Storage::discard(const std::string& url) const {
  try {
    files_for(url)->remove(path_of(url));
  } catch (const Error&) {
    return;
  }
}

std::unique_ptr<ParquetWriter> Storage::create_parquet(const std::string& url, const Fields& fields,
                                                       std::size_t group_bytes) const {
  if (is_local(url)) create_folders(std::filesystem::path(path_of(url)).parent_path());
  return files_for(url)->create_parquet(path_of(url), fields, group_bytes);
}

void Storage::finish(const std::string& url) {
  if (!is_local(url)) return;
  File(path_of(url), O_RDONLY).sync();
  sync_parent(path_of(url));
}

std::unique_ptr<ParquetReader> Storage::open_parquet(const std::string& url, std::int64_t size_bytes,
                                                     const Fields& fields) const {
  return files_for(url)->open_parquet(path_of(url), size_bytes, fields);
}

void create_folders(const std::filesystem::path& folder) {
  std::error_code error;
  if (std::filesystem::is_directory(folder, error)) return;
  create_folders(folder.parent_path());
  std::filesystem::create_directory(folder, error);
  if (error) {
    throw Error(error == std::errc::no_space_on_device ? ErrorKind::transient : ErrorKind::usage,
                fmt::format("cannot create {}: {}", folder.string(), error.message()),
                "Check the folder's permissions and its disk");
  }
  sync_parent(folder);
}

}  // namespace detoast::iceberg
