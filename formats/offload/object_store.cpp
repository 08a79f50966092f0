#include "formats/offload/object_store.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <openssl/sha.h>
#include <unistd.h>

#include <array>

#include "detoast/error.h"
#include "processor/base/bytes.h"
#include "processor/base/file.h"

namespace detoast {
namespace {

namespace fs = std::filesystem;

class FolderStore final : public ObjectStore {
 public:
  explicit FolderStore(fs::path folder) : folder_(std::move(folder)) {
    std::error_code error;
    if (fs::is_directory(folder_, error)) return;
    throw Error(ErrorKind::usage, fmt::format("--offload {} is not a folder", folder_.string()), "Create it");
  }

  bool has(const std::string& name) override { return access((folder_ / name).c_str(), F_OK) == 0; }

  // Others may be writing the same object, and its readers may be other users.
  void put(const std::string& name, std::string_view bytes) override {
    const fs::path partial = folder_ / fmt::format(".{}.{}", name, gettid());
    const File file(partial, O_WRONLY | O_CREAT | O_TRUNC, 0666);
    file.write(bytes);
    file.sync();
    if (rename(partial.c_str(), (folder_ / name).c_str()) != 0) file.fail("rename");
    sync_parent(folder_ / name);
  }

  std::optional<std::string> get(const std::string& name) override {
    return has(name) ? std::optional(read_file(folder_ / name, max_object_bytes)) : std::nullopt;
  }

 private:
  fs::path folder_;
};

}  // namespace

std::unique_ptr<ObjectStore> open_object_store(const std::string& url, const StopFlag& stop) {
  constexpr std::string_view s3 = "s3://";
  constexpr std::string_view file = "file://";
  if (url.starts_with(s3)) return open_s3_store(std::string_view(url).substr(s3.size()), stop);
  if (url.starts_with(file)) return std::make_unique<FolderStore>(url.substr(file.size()));
  if (url.find("://") == std::string::npos) return std::make_unique<FolderStore>(url);
  throw Error(ErrorKind::usage, "--offload is a URL of an unknown kind", "Give it a folder or s3://BUCKET/PREFIX");
}

std::string sha256_hex(std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  std::string hex;
  append_hex(hex, {reinterpret_cast<const char*>(digest.data()), digest.size()});
  return hex;
}

}  // namespace detoast
